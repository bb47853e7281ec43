"""Output weights for a hidden matrix that you already have.

`H` is rows × nodes. `T` has one value per row, or one column per output, and the weights
come back in the matching shape. There is no intercept.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array

from elmx._data.row_source import RowSource
from elmx._kernels.inputs import Rows
from elmx._solvers.leave_one_out import loo_path
from elmx._solvers.norm_constrained import Sphere
from elmx._solvers.ridge import fit_ridge, require_layers
from elmx._typing import Floats
from elmx._utils.parallel import Workers
from elmx._utils.validation import FLOAT_TYPES, check_number, check_weights, kernel_ready, unmasked

__all__ = [
    "NormConstrainedResult",
    "RidgeLOOResult",
    "least_squares",
    "norm_constrained",
    "ridge",
    "ridge_loo",
]


def _problem(
    H: ArrayLike, T: ArrayLike, sample_weight: ArrayLike | None
) -> tuple[Rows, tuple[int, ...]]:
    """The checked rows, and the shape of one row of T."""
    hidden = kernel_ready(check_array(unmasked(H), dtype=FLOAT_TYPES, input_name="H"))
    targets = check_array(unmasked(T), dtype=np.float64, ensure_2d=False, input_name="T")
    n, width = hidden.shape
    if len(targets) != n:
        raise ValueError(f"H has {n} rows and the target has {len(targets)}.")
    require_layers(1, width, 0, targets.size // n, 1)
    weights = check_weights(sample_weight, n)
    index = None if weights is None else np.flatnonzero(weights)
    rows = Rows(hidden, targets=targets.reshape(n, -1), weights=weights, index=index)
    return rows, targets.shape[1:]


def least_squares(H: ArrayLike, T: ArrayLike, *, sample_weight: ArrayLike | None = None) -> Floats:
    """``pinv(H) @ T``: the shortest β that minimises ``‖Hβ − T‖``.

    Parameters
    ----------
    H : array-like of shape (n_rows, n_nodes)
    T : array-like of shape (n_rows,) or (n_rows, n_outputs)
    sample_weight : array-like of shape (n_rows,), optional
        What each row's squared error is multiplied by.

    Returns
    -------
    ndarray of shape (n_nodes,) or (n_nodes, n_outputs)

    Examples
    --------
    >>> from elmx import readout
    >>> readout.least_squares([[1, 1], [2, 2]], [2, 4]).round(6)
    array([1., 1.])
    """
    return ridge(H, T, 0.0, sample_weight=sample_weight)


def ridge(
    H: ArrayLike, T: ArrayLike, alpha: float, *, sample_weight: ArrayLike | None = None
) -> Floats:
    """The β that minimises ``‖Hβ − T‖² + alpha·‖β‖²``.

    Parameters
    ----------
    H : array-like of shape (n_rows, n_nodes)
    T : array-like of shape (n_rows,) or (n_rows, n_outputs)
    alpha : float
        The penalty, at least 0. It is not scaled by the number of rows.
    sample_weight : array-like of shape (n_rows,), optional
        What each row's squared error is multiplied by.

    Returns
    -------
    ndarray of shape (n_nodes,) or (n_nodes, n_outputs)

    Examples
    --------
    >>> from elmx import readout
    >>> readout.ridge([[1, 0], [0, 3]], [1, 3], alpha=1).round(6)
    array([0.5, 0.9])
    """
    check_number("alpha", alpha, zero=True)
    rows, output_shape = _problem(H, T, sample_weight)
    with Workers(None) as workers:
        return fit_ridge(RowSource(rows, workers), None, float(alpha)).coef.reshape(
            -1, *output_shape
        )


@dataclass(frozen=True)
class RidgeLOOResult:
    """The ridge fit with the least leave-one-out error.

    Attributes
    ----------
    coef : ndarray of shape (n_nodes,) or (n_nodes, n_outputs)
        Its output weights.
    alpha : float
        Its penalty.
    predictions : ndarray of the shape of T
        For each row, what that fit predicts when made without the row.
    alphas, errors : ndarray of shape (n_alphas,)
        Every penalty tried, ascending, and its mean squared leave-one-out residual. The error is
        infinite where a fit reproduces some row exactly, whatever its target.
    """

    coef: Floats
    alpha: float
    predictions: Floats
    alphas: Floats
    errors: Floats


def ridge_loo(
    H: ArrayLike,
    T: ArrayLike,
    alphas: ArrayLike | None = None,
    *,
    sample_weight: ArrayLike | None = None,
) -> RidgeLOOResult:
    """Choose the ridge penalty by exact leave-one-out.

    Parameters
    ----------
    H : array-like of shape (n_rows, n_nodes)
    T : array-like of shape (n_rows,) or (n_rows, n_outputs)
    alphas : array-like of shape (n_alphas,), optional
        The penalties to try. By default, a grid that suits H.
    sample_weight : array-like of shape (n_rows,), optional
        What each row's squared error is multiplied by.

    Returns
    -------
    RidgeLOOResult

    Examples
    --------
    >>> from elmx import readout
    >>> found = readout.ridge_loo([[1], [2], [3], [4]], [2, 4, 6, 8], alphas=[0.01, 1, 100])
    >>> found.alpha, found.coef.round(2)
    (0.01, array([2.]))
    """
    grid = None if alphas is None else np.sort(np.array(alphas, dtype=np.float64, ndmin=1))
    if grid is not None and not (
        grid.ndim == 1 and grid.size and np.isfinite(grid).all() and grid.min() >= 0
    ):
        raise ValueError(f"alphas must be a list of numbers of at least 0; got {alphas!r}.")
    rows, output_shape = _problem(H, T, sample_weight)
    with Workers(None) as workers:
        table = RowSource(rows, workers)
        path = loo_path(table, None, alphas=grid)
        fit, predictions = path.fit(), path.predictions(rows, None)
    if len(rows) < len(rows.X):
        # The fit never saw the rows of weight zero.
        left_out, predictions = predictions, rows.X @ fit.coef
        predictions[rows.index] = left_out
    return RidgeLOOResult(
        coef=fit.coef.reshape(-1, *output_shape),
        alpha=fit.alpha,
        predictions=predictions.reshape(-1, *output_shape),
        alphas=path.alphas,
        errors=path.errors / (table.totals.weight * rows.n_outputs),
    )


@dataclass(frozen=True)
class NormConstrainedResult:
    """The global optimum on the sphere.

    Attributes
    ----------
    coef : ndarray of shape (n_nodes,) or (n_nodes, n_outputs)
        The weights β, which satisfy ``(HᵀH + λI)β = Hᵀy``.
    multiplier : float, or ndarray with one per output
        λ. It is often negative, but never below minus the least eigenvalue of HᵀH.
    n_iter : int, or ndarray with one per output
        The steps taken. It is 0 where the first λ is already right, as in the hard case.
    """

    coef: Floats
    multiplier: Any
    n_iter: Any


def norm_constrained(
    H: ArrayLike,
    y: ArrayLike,
    radius: float = 1.0,
    *,
    acceleration: float = 0.5,
    tol: float = 1e-12,
    start: float | None = None,
    sample_weight: ArrayLike | None = None,
) -> NormConstrainedResult:
    """Minimise ``‖Hβ − y‖`` subject to ``‖β‖ = radius``, separately for each column of y.

    Parameters
    ----------
    H : array-like of shape (n_rows, n_nodes)
    y : array-like of shape (n_rows,) or (n_rows, n_outputs)
    radius : float, default=1.0
    acceleration : float, default=0.5
        The factor `a` of the projection iteration's second branch. That branch runs only well
        above the root, so it matters only with a high `start`.
    tol : float, default=1e-12
        Stop once ``‖β‖ / radius`` is this close to 1.
    start : float, optional
        The first λ; by default, a lower bound on the root. Any start finds the same optimum.
    sample_weight : array-like of shape (n_rows,), optional
        What each row's squared error is multiplied by.

    Returns
    -------
    NormConstrainedResult

    References
    ----------
    "A Novel Meta-ELM with Orthogonal Constraints for Regression Problems".

    Examples
    --------
    >>> from elmx import readout
    >>> found = readout.norm_constrained([[1, 0], [0, 1]], [3, 4])
    >>> found.coef.round(6), round(found.multiplier, 6)
    (array([0.6, 0.8]), 4.0)
    """
    check_number("radius", radius)
    check_number("acceleration", acceleration, zero=True)
    check_number("tol", tol, below=1)
    sphere = Sphere(float(radius), acceleration, tol, np.nan if start is None else float(start))
    rows, output_shape = _problem(H, y, sample_weight)
    with Workers(None) as workers:
        fit = sphere.fit(RowSource(rows, workers), None)
    if output_shape:
        return NormConstrainedResult(fit.coef, fit.multipliers, fit.n_iter)
    return NormConstrainedResult(fit.coef[:, 0], float(fit.multipliers[0]), int(fit.n_iter[0]))
