"""Both papers' recipes in plain NumPy: the baselines for speed and for correctness."""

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


def projection_iteration(H, y, a=0.5, tol=1e-12):
    """QEC-ELM's weights by two linear solves per step, inside a bracket so that it converges."""
    A, g, identity = H.T @ H, H.T @ y, np.eye(H.shape[1])
    low = -np.linalg.eigvalsh(A)[0]
    high = low + np.linalg.norm(g)
    multiplier = min(1.0, high)
    for _ in range(200):
        beta = np.linalg.solve(A + multiplier * identity, g)
        bb = beta @ beta
        if abs(np.sqrt(bb) - 1) <= tol:
            break
        rho = np.linalg.solve(A + multiplier * identity, beta)
        br, rr = beta @ rho, rho @ rho
        low, high = (multiplier, high) if bb > 1 else (low, multiplier)
        K = bb * rr - br**2
        if (delta := bb**2 * rr - K) >= 0:
            multiplier += (np.sqrt(delta) - br) / rr
        else:
            multiplier -= br / (rr + bb ** (a / 2 - 1) * K)
        if not low < multiplier < high:
            multiplier = (low + high) / 2
    return beta


def meta_qec(X, y, n_bases, width, rng, tol=1e-12):
    """Meta-QEC-ELM on scaled rows: the bases' layers and weights, and the top layer's weights."""
    bases, predictions = [], []
    for part in np.array_split(rng.permutation(len(X)), n_bases):
        W, b = rng.uniform(-1, 1, (X.shape[1], width)), rng.uniform(-1, 1, width)
        H = 1 / (1 + np.exp(-(X @ W + b)))
        bases.append((W, b, projection_iteration(H[part], y[part], tol=tol)))
        predictions.append(H @ bases[-1][2])
    return bases, projection_iteration(np.column_stack(predictions), y, tol=tol)
