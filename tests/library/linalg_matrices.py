"""Writes linalg_matrices.npz: distances, powers, null spaces and SVDs from SciPy."""

from pathlib import Path

import numpy as np
from scipy.linalg import null_space, svd
from scipy.spatial.distance import cdist

rng = np.random.default_rng(0)
X, Y = rng.normal(size=(7, 3)), rng.normal(size=(5, 3))
far = np.vstack([X + 1e9, Y - 1e9])
A = rng.normal(size=(4, 4))
wide = rng.normal(size=(3, 2)) @ rng.normal(size=(2, 5))
N = null_space(wide)
tall = rng.normal(size=(40, 25)) * 0.7 ** np.arange(25)
U, s, Vt = svd(tall)
np.savez(
    Path(__file__).with_suffix(".npz"),
    X=X,
    Y=Y,
    distances=cdist(X, Y),
    far=far,
    far_distances=cdist(far, far),
    A=A,
    power=np.linalg.matrix_power(A, 11),
    inverse_power=np.linalg.matrix_power(A, -3),
    wide=wide,
    projector=N @ N.T,
    tall=tall,
    s=s[:3],
    truncated=U[:, :3] * s[:3] @ Vt[:3],
)
