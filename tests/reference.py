"""Short NumPy versions of the kernels, written from the formulas, and small tables."""

import numpy as np
from scipy.special import expit

from benchmarks.numpy_recipe import faf

ADDITIVE = {
    "faf": faf,
    "sigmoid": expit,
    "tanh": np.tanh,
    "relu": lambda r: np.maximum(r, 0),
    "hardlim": lambda r: 1.0 * (r >= 0),
}
RADIAL = {
    "gaussian": lambda d2, b: np.exp(-abs(b) * d2),
    "gaussian_signed": lambda d2, b: np.exp(-b * d2),
    "multiquadric": lambda d2, b: np.sqrt(d2 + b**2),
    "laplacian": lambda d2, b: np.exp(-abs(b) * np.sqrt(d2)),
}
ACTIVATIONS = [*ADDITIVE, *RADIAL, "angular"]


def hidden(X, theta, activation):
    W, b = theta[:-1], theta[-1]
    if activation in ADDITIVE:
        return ADDITIVE[activation](X @ W + b)
    if activation in RADIAL:
        return RADIAL[activation](((X[:, :, None] - W) ** 2).sum(axis=1), b)
    cosines = X @ W / np.outer(np.linalg.norm(X, axis=1), np.linalg.norm(W, axis=0))
    return np.exp(-abs(b) * np.arccos(np.clip(cosines, -1, 1)) ** 2)


def ridge(H, T, alpha, weights=None, intercept=False):
    """With `intercept`, the first column of H goes unpenalised."""
    roots = np.ones((len(H), 1)) if weights is None else np.sqrt(weights)[:, None]
    penalty = np.sqrt(alpha) * np.eye(H.shape[1])[int(intercept) :]
    padded = np.vstack([roots * T, np.zeros((len(penalty), T.shape[1]))])
    return np.linalg.lstsq(np.vstack([roots * H, penalty]), padded)[0]


def leave_one_out(H, T, alpha, weights=None, intercept=False):
    """Each row's prediction by a fit that is really made without it."""
    weights = np.ones(len(H)) if weights is None else weights
    others = 1 - np.eye(len(H))
    return np.array(
        [H[i] @ ridge(H, T, alpha, weights * others[i], intercept) for i in range(len(H))]
    )


def smooth_table(n=400, d=5, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d))
    return X, np.sin(X[:, 0]) + 0.5 * X[:, 1] + 0.2 * X[:, 2] ** 2 + 0.05 * rng.normal(size=n)


def as_classes(y, labels=(0, 1, 2)):
    """Equally common classes, from the quantiles of y."""
    cuts = np.quantile(y, np.linspace(0, 1, len(labels) + 1)[1:-1])
    return np.asarray(labels)[np.digitize(y, cuts)]
