"""Writes ml_factor.npz: inputs for ml_factor.mx, and scikit-learn's and SciPy's results on them."""

from pathlib import Path

import numpy as np
from scipy.optimize import minimize, nnls
from sklearn.decomposition import NMF, PCA


def best_ratings(R: np.ndarray, k: int, penalty: float, start: np.ndarray) -> np.ndarray:
    """Every rating, from minimising the loss that `als` documents with a general method."""
    i, j = np.nonzero(~np.isnan(R))

    def unpack(p: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        U, V = np.split(p.reshape(-1, k + 1), [len(R)])
        return U, V, np.nanmean(R) + U[:, k:] + V[:, k:].T + U[:, :k] @ V[:, :k].T

    def loss(p: np.ndarray) -> float:
        U, V, fitted = unpack(p)
        return float(np.sum((R - fitted)[i, j] ** 2) + penalty * np.sum(U[i] ** 2 + V[j] ** 2))

    return unpack(minimize(loss, start, method="BFGS", jac="3-point", tol=1e-9).x)[2]


def main() -> None:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20, 5)) @ rng.normal(size=(5, 5)) + 3
    new = rng.normal(size=(4, 5))
    pca = PCA(3).fit(X)
    wide = PCA(4).fit(X.T)

    topics = np.tile(np.diag([9, 6, 4]), (5, 3))[:, :8]
    counts = rng.poisson(topics + 0.3).astype(float)
    nmf = NMF(3, init="nndsvd", tol=1e-12, max_iter=10_000, random_state=0)
    W = nmf.fit_transform(counts)
    new_counts = rng.poisson(2, (4, 8)).astype(float)
    H = nmf.components_

    R = 3 + rng.normal(size=(10, 2)) @ rng.normal(size=(2, 8))
    R[rng.random(R.shape) < 0.2] = np.nan
    np.savez(
        Path(__file__).with_suffix(".npz"),
        X=X,
        new=new,
        components=pca.components_,
        variance=pca.explained_variance_,
        ratio=pca.explained_variance_ratio_,
        scores=pca.transform(X),
        new_scores=pca.transform(new),
        wide_components=wide.components_,
        counts=counts,
        product=W @ H,
        residual=[nmf.reconstruction_err_],
        new_counts=new_counts,
        new_product=np.array([nnls(H.T, row)[0] for row in new_counts]) @ H,
        R=R,
        ratings=best_ratings(R, 2, 0.1, rng.normal(size=18 * 3)),
    )


if __name__ == "__main__":
    main()
