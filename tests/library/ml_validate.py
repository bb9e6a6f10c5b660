"""Writes ml_validate.npz: inputs, and what scikit-learn makes of them."""

from pathlib import Path

import numpy as np
from sklearn import metrics
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score


def main() -> None:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(43, 2))
    target = X @ [1, -2] + rng.normal(size=43)
    y = rng.choice([-1, 3, 8], 43)
    predicted = np.where(rng.random(43) < 0.6, y, rng.choice([3, 8, 9], 43))
    tied = np.round(X[:, 0] + (y == 8))
    arrays = {
        "X": X,
        "target": target,
        "y": y,
        "predicted": predicted,
        "tied": tied,
        "accuracy": metrics.accuracy_score(y, predicted),
        "confusion": metrics.confusion_matrix(y, predicted),
        "auc": metrics.roc_auc_score(y == 8, tied),
        "r2": metrics.r2_score(target, X[:, 0]),
        "folds": cross_val_score(LinearRegression(fit_intercept=False), X, target, cv=4),
    }
    np.savez(Path(__file__).with_suffix(".npz"), **arrays)


if __name__ == "__main__":
    main()
