"""Writes ml_logistic.npz: inputs, and what scikit-learn makes of them."""

from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC


def main() -> None:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(45, 4))
    y = np.array([-1, 3, 8])[np.argmax(X[:, :3] + rng.normal(size=(45, 3)), axis=1)]
    X = X * [1, 30, 0.2, 0] + 2
    arrays = {"X": X, "y": y}
    for count, labels in (("two", y == 3), ("three", y)):
        logistic = LogisticRegression(C=0.5, solver="newton-cg", tol=1e-12).fit(X, labels)
        svm = LinearSVC(C=0.5, dual=False, tol=1e-12).fit(X, labels)
        for name, model in (("logistic", logistic), ("svm", svm)):
            arrays[f"{name}_{count}"] = np.vstack([model.coef_.T, model.intercept_])
        arrays[f"probabilities_{count}"] = logistic.predict_proba(X)
        arrays[f"predicted_{count}"] = svm.predict(X).astype(int)
    np.savez(Path(__file__).with_suffix(".npz"), **arrays)


if __name__ == "__main__":
    main()
