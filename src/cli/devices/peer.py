"""The workloads of `mx devices --bench` in CuPy or PyTorch, written as their users write them.

Arguments: the CUDA device's number, the side of the matrices, the side of the products, the most
turns, and the most seconds for each workload. It prints nothing if neither library has the device.
"""

import importlib
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

Array = Any


class Library(NamedTuple):
    name: str
    xp: Any
    draw: Callable[[int, int, str], Array]
    permutation: Callable[[int], Array]
    relu: Callable[[Array], Array]
    sigmoid: Callable[[Array], Array]
    softmax: Callable[[Array], Array]
    sync: Callable[[], object]


def cupy(ordinal: int) -> Library:
    cp = importlib.import_module("cupy")
    device = cp.cuda.Device(ordinal)
    device.use()

    def softmax(x: Array) -> Array:
        e = cp.exp(x - x.max(axis=1, keepdims=True))
        return e / e.sum(axis=1, keepdims=True)

    return Library(
        name="CuPy",
        xp=cp,
        draw=lambda r, c, dtype: cp.random.default_rng().random((r, c), dtype=dtype),
        permutation=cp.random.permutation,
        relu=lambda x: cp.maximum(x, 0),
        sigmoid=lambda x: 1 / (1 + cp.exp(-x)),
        softmax=softmax,
        sync=device.synchronize,
    )


def pytorch(ordinal: int) -> Library:
    torch = importlib.import_module("torch")
    torch.cuda.set_device(ordinal)
    return Library(
        name="PyTorch",
        xp=torch,
        draw=lambda r, c, dtype: torch.rand(r, c, dtype=getattr(torch, dtype), device="cuda"),
        permutation=lambda n: torch.randperm(n, device="cuda"),
        relu=torch.relu,
        sigmoid=torch.sigmoid,
        softmax=lambda x: torch.softmax(x, dim=1),
        sync=torch.cuda.synchronize,
    )


def workloads(lib: Library, n: int, m: int) -> dict[str, Callable[[], object]]:
    x, a, b, weights, first, second = (lib.draw(n, n, "float32") for _ in range(6))
    w, y = lib.draw(n, 1, "float32") / n, lib.draw(n, 1, "float32").round()
    order = lib.permutation(n)
    a32, b32, a64, b64 = (lib.draw(m, m, t) for t in ["float32"] * 2 + ["float64"] * 2)
    turned = lib.xp.empty_like(x)

    def adam() -> None:
        nonlocal weights, first, second
        first = 0.9 * first + 0.1 * x
        second = 0.999 * second + 0.001 * x**2
        weights -= 0.001 * first / (lib.xp.sqrt(second) + 1e-8)

    def logistic() -> None:
        nonlocal w
        w -= 0.1 / n * (x.T @ (lib.sigmoid(x @ w) - y))

    return {
        "chain": lambda: lib.relu(2 * x + a * b - 1) * a,
        "adam": adam,
        "sum": lambda: float(x.sum()),
        "sum_columns": lambda: x.sum(0),
        "sum_rows": lambda: x.sum(1),
        # Without `out`, the result would keep its operand's layout, and nothing would be turned.
        "transpose": lambda: lib.xp.multiply(x.T, 2, out=turned),
        "stencil": lambda: 0.25 * (x[:-2, 1:-1] + x[2:, 1:-1] + x[1:-1, :-2] + x[1:-1, 2:]),
        "softmax": lambda: lib.softmax(x),
        "gather": lambda: x[order],
        "logistic": logistic,
        "matmul_f32": lambda: a32 @ b32,
        "matmul_f64": lambda: a64 @ b64,
    }


def best_time(lib: Library, step: Callable[[], object], turns: int, patience: float) -> float:
    step()
    times: list[float] = []
    while len(times) < turns and sum(times) <= patience:
        lib.sync()
        start = time.perf_counter()
        step()
        lib.sync()
        times.append(time.perf_counter() - start)
    return min(times)


def find(ordinal: int) -> "Library | None":
    for load in (cupy, pytorch):
        try:
            return load(ordinal)
        except (ImportError, OSError, RuntimeError, AttributeError, AssertionError):
            # Not installed, or without a CUDA device.
            continue
    return None


def main() -> None:
    ordinal, n, m, turns = map(int, sys.argv[1:5])
    if lib := find(ordinal):
        for name, step in workloads(lib, n, m).items():
            print(lib.name, name, best_time(lib, step, turns, float(sys.argv[5])))


if __name__ == "__main__":
    main()
