"""Writes opt_steps.npz: parameters after scikit-learn's SGD and Adam steps."""

from pathlib import Path

import numpy as np
from sklearn.neural_network._stochastic_optimizers import AdamOptimizer, SGDOptimizer

rng = np.random.default_rng(0)
start, target = rng.normal(size=(2, 3, 4))
sgd, adam = start.copy(), start.copy()
descent = SGDOptimizer([sgd], 0.05, momentum=0.8, nesterov=False)
# scikit-learn adds epsilon before the bias correction, so only a negligible one compares.
adaptive = AdamOptimizer([adam], 0.05, beta_1=0.8, beta_2=0.95, epsilon=1e-30)
for _ in range(20):
    descent.update_params([sgd], [np.tanh(sgd - target) + 0.1 * sgd])
    adaptive.update_params([adam], [np.tanh(adam - target) + 0.1 * adam])
np.savez(Path(__file__).with_suffix(".npz"), start=start, target=target, sgd=sgd, adam=adam)
