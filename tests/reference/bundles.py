"""Writes the files in bundles/ with NumPy, SciPy and safetensors, for mx's tests to read.

model.npz and model.safetensors are the exceptions: mx saved them, and they must stay as they are.
"""

from pathlib import Path

import numpy as np
import safetensors.numpy
import scipy.sparse as sp

FOLDER = Path(__file__).parent / "bundles"


def write_arrays() -> None:
    np.savez(FOLDER / "hollow.npz", a=np.ndarray(20_000_000, "U0"))
    grid = np.arange(6).reshape(2, 3)
    np.savez_compressed(
        FOLDER / "numpy.npz",
        big=grid.astype(">f8"),
        fortran=np.asfortranarray(grid.astype("i2")),
        half=np.array([1.5, -2], "f2"),
        cube=np.arange(8, dtype="u1").reshape(2, 2, 2),
        rate=0.5,
        title=np.array("größe", ">U7"),
        raw=b"abc",
        labels=["a", "bc"],
        pickle=np.array([{}]),
        complex=1j,
    )
    tensors = {
        "layers.0.W": grid.astype("f2"),
        "layers.0.b": np.array([1, 2], "i1"),
        "layers.1.W": np.ones((1, 1), "f4"),
        "layers.1.b": np.array([3], "u2"),
        "gap.0": np.ones(1),
        "gap.2": np.ones(1),
    }
    safetensors.numpy.save_file(tensors, FOLDER / "net.safetensors", {"format": "pt"})
    # NumPy has no bf16, so its bits are written as u16 and the type is renamed.
    data = safetensors.numpy.save({"x": np.array([0x3FC0, 0xC000], "u2")}, {"format": "pt"})
    size = int.from_bytes(data[:8], "little")
    header = data[8 : 8 + size].replace(b"U16", b"BF16")
    (FOLDER / "bf16.safetensors").write_bytes(
        len(header).to_bytes(8, "little") + header + data[8 + size :]
    )


def write_sparse() -> None:
    """Each file but the last holds the same matrix."""
    matrix = sp.csr_array([[1, 0, 2, 0], [0, 0, 0, 3]])
    for name in ("csr", "csc", "coo", "dia"):
        sp.save_npz(FOLDER / f"{name}.npz", matrix.asformat(name))
    sp.save_npz(FOLDER / "bsr.npz", matrix.tobsr((2, 2)))
    repeats = sp.csr_matrix(([5, 1, -3, 3], [2, 0, 2, 3], [0, 3, 4]), shape=(2, 4))
    sp.save_npz(FOLDER / "repeats.npz", repeats)
    coords = np.array(matrix.tocoo().coords)
    np.savez(FOLDER / "coords.npz", format=b"coo", shape=(2, 4), data=matrix.data, coords=coords)
    np.savez(FOLDER / "outside.npz", format=b"coo", shape=(2, 3), data=matrix.data, coords=coords)


if __name__ == "__main__":
    write_arrays()
    write_sparse()
