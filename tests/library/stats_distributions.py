"""Writes SciPy's values for stats_distributions.mx.

Each table has the columns x, pdf, cdf and upper tail, then the distribution's parameters.
"""

from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats

TAILS = np.array([1e-200, 1e-30, 1e-6, 0.02, 0.3])


def table(family: Any, parameters: list[tuple[float, ...]]) -> np.ndarray:
    blocks = []
    for values in parameters:
        law = family(*values)
        x = np.concatenate([law.ppf(TAILS), law.isf(TAILS)])
        # SciPy's own intermediate results overflow beyond these.
        x = x[(abs(x) > 1e-150) & (abs(x) < 1e150)]
        columns = [x, law.pdf(x), law.cdf(x), law.sf(x), np.tile(values, (len(x), 1))]
        blocks.append(np.column_stack(columns))
    return np.vstack(blocks)


def main() -> None:
    np.savez_compressed(
        Path(__file__).with_suffix(".npz"),
        normal=table(stats.norm, [(0, 1), (100, 15)]),
        t=table(stats.t, [(df,) for df in (0.05, 1, 2.5, 30, 1e3, 1e12)]),
        chi2=table(stats.chi2, [(df,) for df in (1e-8, 0.3, 1, 2, 7.5, 300)]),
        f=table(stats.f, [(0.1, 0.3), (1, 4), (3, 20), (7.5, 2.2), (200, 300)]),
    )


if __name__ == "__main__":
    main()
