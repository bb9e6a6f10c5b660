"""Writes ml_cluster.npz: inputs for ml_cluster.mx, and scikit-learn's results on them."""

from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture


def main() -> None:
    rng = np.random.default_rng(0)
    truth = np.array([[0, 0, 0], [4, 3, 0], [0, 4, 3]])
    X = np.vstack([c + rng.normal(size=(30, 3)) @ rng.normal(0, 0.6, (3, 3)) for c in truth])
    # With unit variances, a relative floor is scikit-learn's absolute one.
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    new = rng.normal(size=(8, 3))
    start = X[[0, 30, 60]]
    kmeans = KMeans(3, init=start, tol=0).fit(X)
    clusters = [X[kmeans.labels_ == j] for j in range(3)]
    mixture = GaussianMixture(
        3,
        weights_init=[len(rows) / len(X) for rows in clusters],
        means_init=kmeans.cluster_centers_,
        precisions_init=[np.linalg.inv(np.cov(rows.T, ddof=0)) for rows in clusters],
        tol=1e-14,
        random_state=0,
    ).fit(X)
    np.savez(
        Path(__file__).with_suffix(".npz"),
        X=X,
        new=new,
        start=start,
        centres=kmeans.cluster_centers_,
        labels=kmeans.labels_,
        inertia=[kmeans.inertia_],
        new_labels=kmeans.predict(new),
        best_inertia=[KMeans(3, n_init=50, random_state=0).fit(X).inertia_],
        weights=mixture.weights_,
        means=mixture.means_,
        covariances=np.vstack(mixture.covariances_),
        responsibilities=mixture.predict_proba(X),
        log_likelihood=[mixture.score_samples(X).sum()],
        bic=[mixture.bic(X)],
        new_components=mixture.predict(new),
        new_log_density=mixture.score_samples(new),
    )


if __name__ == "__main__":
    main()
