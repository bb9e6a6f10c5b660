"""Writes ml_classify.npz: inputs, and what scikit-learn makes of them."""

from pathlib import Path

import numpy as np
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier


def main() -> None:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 4)) * [1, 2, 3, 0]
    y = np.array([-1, 3, 8])[np.argmax(X[:, :3] + rng.normal(size=(60, 3)), axis=1)]
    arrays = {"X": X[:40], "y": y[:40], "new": X[40:]}
    for name, model in (("bayes", GaussianNB()), ("knn", KNeighborsClassifier(4))):
        model.fit(X[:40], y[:40])
        arrays[f"{name}_predicted"] = model.predict(X[40:])
        arrays[f"{name}_probabilities"] = model.predict_proba(X[40:])
    np.savez(Path(__file__).with_suffix(".npz"), **arrays)


if __name__ == "__main__":
    main()
