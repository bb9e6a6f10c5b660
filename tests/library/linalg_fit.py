"""Writes linalg_fit.npz: ill-conditioned problems, solved exactly in fractions."""

from fractions import Fraction
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


def exact(x: Array, y: Array) -> Array:
    """The least-squares coefficients, the intercept first, by elimination without rounding."""
    table = np.vectorize(Fraction, otypes=[object])(np.c_[np.ones(len(x)), x, y])
    system = table[:, :-1].T @ table
    for j in range(len(system)):
        pivot = system[j] / system[j, j]
        system -= np.outer(system[:, j], pivot)
        system[j] = pivot
    return np.asarray(system[:, -1], dtype=np.float64)


rng = np.random.default_rng(1)
x = rng.uniform(3, 9, 40)
powers = x[:, None] ** np.arange(1, 12)
wave = np.sin(x) + rng.normal(size=40)
units = (rng.normal(size=(40, 1)) + 1e-7 * rng.normal(size=(40, 3)) + 100) * [1e-150, 1, 1e150]
weights = rng.uniform(0.1, 5, 40)
cubic = np.polyfit(x, wave, 3)
line, line_cov = np.polyfit(x, wave, 1, w=np.sqrt(weights), cov="unscaled")
np.savez(
    Path(__file__).with_suffix(".npz"),
    x=x,
    wave=wave,
    powers=powers,
    powers_coef=exact(powers, wave),
    units=units,
    units_coef=exact(units, wave),
    cubic_coef=exact(powers[:, :3], wave),
    line_coef=exact(powers[:, :1], wave),
    weights=weights,
    weighted=line[::-1],
    weighted_cov=line_cov[::-1, ::-1],
    cubic=cubic,
    cubic_values=np.polyval(cubic, x),
)
