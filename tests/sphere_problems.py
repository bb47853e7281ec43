"""Seeded problems for the norm-constrained solver, and the certificate of a global optimum.

``python -m tests.sphere_problems 100000`` checks that many, and prints the counts of steps.
"""

import sys

import numpy as np

from elmx.readout import norm_constrained

KINDS = ("tall", "wide", "deficient", "badly scaled", "hard", "nearly hard", "zero target")


def problem(kind, seed):
    rng = np.random.default_rng([KINDS.index(kind), seed])
    width, radius = rng.integers(2, 25), 10 ** rng.uniform(-3, 6)
    n = rng.integers(1, width) if kind == "wide" else width + rng.integers(0, 40)
    H, y = rng.normal(size=(n, width)), rng.normal(size=n) * 10 ** rng.uniform(-2, 2)
    if kind == "deficient":
        rank = rng.integers(1, width)
        H = H[:, :rank] @ rng.normal(size=(rank, width))
    elif kind == "badly scaled":
        H *= 10 ** rng.uniform(-8, 8, width)
    elif kind == "zero target":
        y *= 0
    elif "hard" in kind:
        # y has no part, or a tiny one, along the lowest eigenspace, and the rest of the
        # solution is near the radius or well inside it.
        left, singular, right = np.linalg.svd(H, full_matrices=False)
        lowest = rng.integers(1, min(width, 4))
        singular[-lowest:] = singular[-1]
        inside = rng.normal(size=width) * (np.arange(width) < width - lowest)
        length = rng.choice([rng.random(), 1 + rng.normal() * 10 ** rng.uniform(-14, -1)])
        inside *= radius * length / np.linalg.norm(inside)
        rotated = inside * (singular**2 - singular[-1] ** 2) / singular
        if kind == "nearly hard":
            rotated[-1] = radius * 10 ** rng.uniform(-16, -3)
        if rng.integers(2):  # On the axes, no rounding blurs the hard case.
            return np.diag(singular), rotated, radius
        H, y = left * singular @ right, left @ rotated
    return H, y, radius


def check(H, y, radius, **settings):
    """Solve, assert the certificate, and return the count of steps."""
    found = norm_constrained(H, y, radius, **settings)
    A, g, multiplier = H.T @ H, H.T @ y, found.multiplier
    eigenvalues = np.linalg.eigvalsh(A)
    assert abs(np.linalg.norm(found.coef) / radius - 1) <= 1e-10
    residual = np.linalg.norm(A @ found.coef + multiplier * found.coef - g)
    assert residual <= 1e-12 * (eigenvalues[-1] * radius + np.linalg.norm(H) * np.linalg.norm(y))
    assert multiplier >= -eigenvalues[0] - 1e-13 * eigenvalues[-1]
    return found.n_iter


if __name__ == "__main__":
    steps = [check(*problem(KINDS[i % len(KINDS)], i)) for i in range(int(sys.argv[1]))]
    print(f"{len(steps):,} solved; steps: median {np.median(steps):g}, most {max(steps)}")
