"""Writes opt_minimize.npz: minima and standard errors from SciPy."""

from pathlib import Path

import numpy as np
from scipy.optimize import curve_fit, minimize

rng = np.random.default_rng(0)
X = rng.normal(size=(30, 4))
signs = np.sign(X @ [1, -2, 0, 1] + rng.normal(size=30))
logistic = minimize(
    lambda w: np.logaddexp(0, -signs * (X @ w)).sum() + w @ w / 2,
    np.zeros(4),
    jac="3-point",
    tol=1e-12,
)

t = np.linspace(0, 4000, 25)
y = 500 * np.exp(-1e-3 * t) + 20 + rng.normal(size=25)
decay, covariance = curve_fit(
    lambda t, a, k, c: a * np.exp(-k * t) + c, t, y, [400, 2e-3, 1], ftol=1e-15
)
np.savez(
    Path(__file__).with_suffix(".npz"),
    X=X,
    signs=signs,
    weights=logistic.x,
    loss=[logistic.fun],
    t=t,
    y=y,
    decay=decay,
    stderr=np.sqrt(np.diag(covariance)),
)
