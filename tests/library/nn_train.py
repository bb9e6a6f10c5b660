"""Writes nn_train.npz: losses from scikit-learn, and whole-batch training by plain loops."""

from pathlib import Path

import numpy as np
from scipy.special import expit, softmax
from sklearn.metrics import log_loss, mean_squared_error

rng = np.random.default_rng(0)
X = rng.normal(size=(11, 3))
Y = rng.normal(size=(11, 3))
labels = np.arange(11) % 3


def slope(W: np.ndarray) -> np.ndarray:
    """The gradient of the mean squared error of X @ W against Y."""
    return np.asarray(2 * X.T @ (X @ W - Y) / Y.size)


sgd, velocity, history = np.eye(3), np.zeros((3, 3)), []
adam, first, second = np.eye(3), np.zeros((3, 3)), np.zeros((3, 3))
for t in range(1, 5):
    history.append(mean_squared_error(Y, X @ sgd))
    velocity = 0.8 * velocity - 0.1 * (slope(sgd) + 0.01 * sgd)
    sgd = sgd + velocity
    first = 0.8 * first + 0.2 * slope(adam)
    second = 0.999 * second + 0.001 * slope(adam) ** 2
    adam = adam - 0.1 * first / (1 - 0.8**t) / (np.sqrt(second / (1 - 0.999**t)) + 1e-8)

np.savez(
    Path(__file__).with_suffix(".npz"),
    X=X,
    Y=Y,
    cross_entropy=[log_loss(labels, softmax(X, axis=1))],
    binary=[log_loss((Y > 0).ravel(), expit(X).ravel())],
    squared=[mean_squared_error(Y, X)],
    sgd=sgd,
    history=history,
    adam=adam,
)
