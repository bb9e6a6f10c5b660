"""Writes stats_glm.npz: binomial and Poisson fits from statsmodels."""

from pathlib import Path

import numpy as np
import statsmodels.api as sm

rng = np.random.default_rng(3)
x = rng.normal(size=(60, 2)) * [1, 100] + [0, 500]
eta = x @ [1, 0.005] - 2
arrays = {"X": x}
for family, model, y in [
    ("binomial", sm.families.Binomial(), rng.binomial(1, 1 / (1 + np.exp(-eta)))),
    ("poisson", sm.families.Poisson(), rng.poisson(np.exp(eta))),
]:
    arrays[family] = np.asarray(y)
    for name, design in [(family, sm.add_constant(x)), (f"{family}_origin", x)]:
        # statsmodels takes its errors from the weights before the last step, so fit twice.
        start = sm.GLM(y, design, model).fit(tol=1e-13).params
        fit = sm.GLM(y, design, model).fit(start_params=start)
        arrays[f"{name}_table"] = np.c_[
            fit.params, fit.bse, fit.tvalues, fit.pvalues, fit.cov_params()
        ]
        arrays[f"{name}_fitted"] = fit.fittedvalues
        arrays[f"{name}_summary"] = np.array(
            [fit.deviance, fit.null_deviance, fit.llf, fit.aic, fit.df_resid]
        )
np.savez(Path(__file__).with_suffix(".npz"), allow_pickle=False, **arrays)
