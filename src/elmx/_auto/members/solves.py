"""The small dense solves behind a Newton step."""

from __future__ import annotations

import numpy as np
from scipy.optimize import nnls

from elmx._kernels.auto.steps import ridge_steps
from elmx._typing import Floats, Int32Array


def symmetric(lower: Floats) -> Floats:
    """Whole matrices from their lower triangles."""
    return np.where(np.tri(lower.shape[-1], dtype=bool), lower, lower.swapaxes(-1, -2))


def newton_step(
    grams: Floats, gradients: Floats, ridge: Floats, signs: Int32Array | None = None
) -> np.ndarray:
    """`ridge_steps`, where a step has the sign that `signs` gives it, unless that is 0.

    The first weight is the intercept, and has no entry in `signs`.
    """
    if signs is None or not signs.any():
        return ridge_steps(grams, gradients, ridge)
    matrices = symmetric(grams)
    diagonal = np.einsum("...ii->...i", matrices)
    # The sums come from float32 products, whose rounding must not make them indefinite.
    diagonal += ridge + 1e-6 * diagonal + 1e-12
    matrices = np.broadcast_to(matrices, (*gradients.shape, len(ridge)))
    steps, signs = np.empty(gradients.shape), np.pad(signs, (1, 0))
    for at in np.ndindex(gradients.shape[:-1]):
        steps[at] = signed_solve(matrices[at], -gradients[at], signs)
    return steps


def signed_solve(matrix: Floats, rhs: Floats, signs: np.ndarray) -> Floats:
    """Minimise ``xᵀAx / 2 − rhsᵀx``, where each x has its sign, or any where that is 0."""
    bound, free = np.flatnonzero(signs), np.flatnonzero(signs == 0)
    # Eliminate the free unknowns, which leaves the Schur complement.
    coupling = matrix[np.ix_(free, bound)]
    solved = np.linalg.solve(matrix[np.ix_(free, free)], np.column_stack([coupling, rhs[free]]))
    response, unbound = solved[:, :-1], solved[:, -1]
    complement = matrix[np.ix_(bound, bound)] - coupling.T @ response
    # With its square root as the design, the rest is non-negative least squares.
    values, vectors = np.linalg.eigh(complement)
    roots = np.sqrt(np.maximum(values, 1e-12 * abs(values[-1]) + 1e-300))
    design = roots[:, None] * vectors.T * signs[bound]
    target = (rhs[bound] - coupling.T @ unbound) @ vectors / roots
    sizes, _ = nnls(design, target, maxiter=100 * len(bound))
    x = np.empty(len(rhs))
    x[bound] = sizes * signs[bound]
    x[free] = unbound - response @ x[bound]
    return x
