"""Writes the samples and SciPy's t-tests that stats_inference.mx reads."""

from pathlib import Path

import numpy as np
from scipy import stats


def main() -> None:
    rng = np.random.default_rng(2)
    x = rng.normal(1, 1, 12)
    after = x + rng.normal(0.3, 0.5, 12)
    y = rng.normal(0, 3, 7)
    expected = []
    for side in ("two-sided", "less", "greater"):
        for test in (
            stats.ttest_1samp(x, 0.5, alternative=side),
            stats.ttest_rel(x, after, alternative=side),
            stats.ttest_ind(x, y, equal_var=False, alternative=side),
            stats.ttest_ind(x, y, alternative=side),
        ):
            expected.append([test.statistic, test.df, test.pvalue, *test.confidence_interval(0.9)])
    np.savez_compressed(Path(__file__).with_suffix(".npz"), x=x, after=after, y=y, tests=expected)


if __name__ == "__main__":
    main()
