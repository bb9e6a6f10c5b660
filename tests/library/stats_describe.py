"""Writes the inputs and the NumPy and SciPy results that stats_describe.mx reads."""

from pathlib import Path

import numpy as np
from scipy import stats


def main() -> None:
    rng = np.random.default_rng(1)
    x = rng.normal(size=(30, 3)) @ rng.normal(size=(3, 3)) + 5
    tied = np.round(x)
    tied[[3, 17], 1] = np.nan
    tied[[4, 5, 6], 2] = [np.inf, -np.inf, np.inf]
    # Many of these lie on an edge, where rounding decides the bin.
    tenths = rng.integers(1, 32, size=(200, 1)) / 10
    counts, edges = np.histogram(tenths, bins=30)
    uneven = np.array([0.5, 1, 1, 2.2, 3])
    np.savez_compressed(
        Path(__file__).with_suffix(".npz"),
        X=x,
        standardized=stats.zscore(x, ddof=1),
        cov=np.cov(x.T),
        corr=np.corrcoef(x.T),
        tied=tied,
        ranks=stats.rankdata(tied, axis=0, nan_policy="omit"),
        tenths=tenths,
        counts=counts,
        edges=edges,
        uneven=uneven,
        uneven_counts=np.histogram(tenths, bins=uneven)[0],
    )


if __name__ == "__main__":
    main()
