"""Writes ml_linear.npz: inputs, and what scikit-learn makes of them."""

from pathlib import Path

import numpy as np
from sklearn.linear_model import Lasso, Ridge


def main() -> None:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30, 8)) * [1, 10, 0.1, 1, 1, 100, 1, 0] + 5
    y = X[:, :3] @ [2, -0.3, 4] + rng.normal(size=30)
    arrays = {"X": X, "y": y}
    for shape, n in (("tall", 30), ("wide", 6)):
        for name, model in (
            ("ridge", Ridge(alpha=2)),
            ("lasso", Lasso(alpha=0.2, tol=1e-14, max_iter=10**6)),
        ):
            model.fit(X[:n], y[:n])
            arrays[f"{name}_{shape}"] = np.append(model.coef_, model.intercept_)
    np.savez(Path(__file__).with_suffix(".npz"), allow_pickle=False, **arrays)


if __name__ == "__main__":
    main()
