"""The LEA-EELM paper's fitness in plain NumPy: the baseline for speed and for correctness."""

import numpy as np


def faf(r, s0=1.0, a=0.5, c=0.0, sigma=1.0):
    u = (s0 + a * (1 - np.exp(-((r - c) ** 2) / (2 * sigma**2)))) * r
    return u / np.cosh(np.clip(u, -710, 710))


def fitness(theta, X, T, X_val, T_val):
    """The validation RMSE of one candidate, on inputs and targets that are already scaled."""
    W, b = theta[:-1], theta[-1]
    beta = np.linalg.pinv(faf(X @ W + b)) @ T
    return np.sqrt(np.mean((faf(X_val @ W + b) @ beta - T_val) ** 2))


def prepare(train, validation, classify):
    """(X, T, X_val, T_val), z-scored by the training rows, with classes one-hot."""

    def z_scores(a, b):
        spread = np.where(np.ptp(a, axis=0) > 0, a.std(axis=0), 1)
        return (a - a.mean(axis=0)) / spread, (b - a.mean(axis=0)) / spread

    (X, y), (X_val, y_val) = train, validation
    X, X_val = z_scores(X, X_val)
    if classify:
        T, T_val = (1.0 * (labels[:, None] == np.unique(y)) for labels in (y, y_val))
    else:
        T, T_val = z_scores(y[:, None], y_val[:, None])
    return X, T, X_val, T_val
