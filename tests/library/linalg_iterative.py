"""Writes linalg_iterative.npz: direct solutions from SciPy."""

from pathlib import Path

import numpy as np
from scipy.linalg import eig, solve

rng = np.random.default_rng(0)
n = 12
G = rng.normal(size=(n, n))
scale = np.logspace(0, 2, n)
A = (G @ G.T + n * np.eye(n)) * np.outer(scale, scale)
b = rng.normal(size=n)

negative = -rng.random((n, n))
values, vectors = eig(negative)
top = np.argmax(abs(values))

links = rng.random((n, n)) * (rng.random((n, n)) < 0.3)
links[[2, 7]] = 0
teleport = rng.random(n)


def pagerank(damping: float, jump: np.ndarray) -> np.ndarray:
    """The stationary distribution of the walk, by a linear solve."""
    walk = np.array([row if row.any() else jump for row in links])
    walk /= walk.sum(axis=1, keepdims=True)
    return np.asarray(solve(np.eye(n) - damping * walk.T, (1 - damping) * jump / jump.sum()))


np.savez(
    Path(__file__).with_suffix(".npz"),
    A=A,
    b=b,
    x=solve(A, b),
    negative=negative,
    value=[values[top].real],
    vector=abs(vectors[:, top]),
    links=links,
    teleport=teleport,
    scores=pagerank(0.85, np.ones(n)),
    personal=pagerank(0.6, teleport),
)
