"""Writes nn_layers.npz: inputs for the layers, and what SciPy and plain loops make of them."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy.signal import correlate
from scipy.stats import zscore

rng = np.random.default_rng(0)
images = rng.normal(size=(3, 5, 7, 2))
filters = rng.normal(size=(2, 3, 3, 4))
bias = rng.normal(size=(1, 4))


def conv(stride: int, padding: int) -> np.ndarray:
    """Each image correlated with each filter, channels last."""
    border = (padding, padding)
    padded = np.pad(images, ((0, 0), border, border, (0, 0)))
    kernels = filters.transpose(3, 1, 2, 0)
    full = np.array([[correlate(x, k, "valid")[:, :, 0] for k in kernels] for x in padded])
    return np.asarray(full.transpose(0, 2, 3, 1)[:, ::stride, ::stride] + bias).reshape(3, -1)


def pool(reduce: Callable[..., np.ndarray], kernel: int, stride: int) -> np.ndarray:
    """Each window of each image reduced, channels last."""
    windows = [
        reduce(images[:, i : i + kernel, j : j + kernel], axis=(1, 2))
        for i in range(0, 5 - kernel + 1, stride)
        for j in range(0, 7 - kernel + 1, stride)
    ]
    return np.hstack(windows)


X = images.reshape(3, -1)
W = filters.reshape(18, 4)
np.savez(
    Path(__file__).with_suffix(".npz"),
    X=X,
    W=W,
    b=bias,
    dense=X[:, :18] @ W + bias,
    conv=conv(1, 0),
    conv_strided=conv(2, 1),
    conv_wide_border=conv(3, 3),
    max_pool=pool(np.max, 2, 2),
    max_overlapping=pool(np.max, 3, 2),
    average_pool=pool(np.mean, 2, 2),
    average_overlapping=pool(np.mean, 3, 1),
    layer_norm=zscore(X[:, :4], axis=1) * W[:1] + bias,
)
