"""Writes stats_least_squares.npz: fits from statsmodels, with and without an intercept."""

from pathlib import Path

import numpy as np
import statsmodels.api as sm

rng = np.random.default_rng(2)
x = rng.normal(size=(30, 3)) * [1, 100, 0.01] + [0, 500, 0]
y = x @ [1, 0.01, 0] + 2 + rng.normal(size=30)
arrays = {"X": x, "y": y}
for name, design in [("with", sm.add_constant(x)), ("without", x)]:
    fit = sm.OLS(y, design).fit()
    arrays[f"{name}_table"] = np.c_[fit.params, fit.bse, fit.tvalues, fit.pvalues, fit.cov_params()]
    arrays[f"{name}_rows"] = np.c_[fit.fittedvalues, fit.resid, fit.predict(design)]
    arrays[f"{name}_summary"] = np.array(
        [fit.scale**0.5, fit.rsquared, fit.rsquared_adj, fit.fvalue, fit.f_pvalue]
        + [fit.df_model, fit.df_resid, fit.llf, fit.aic, fit.bic]
    )
np.savez(Path(__file__).with_suffix(".npz"), allow_pickle=False, **arrays)
