"""Prunes a hidden layer as OP-ELM does: rank the nodes, then choose how many by leave-one-out."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.linalg import solve_triangular

from elmx._data.row_source import RowSource, Totals, add_in_place
from elmx._kernels.inputs import Layers
from elmx._kernels.leave_one_out import loo_errors
from elmx._kernels.ranking import forward_selection
from elmx._solvers.ridge import RidgeFit
from elmx._solvers.spectrum import Spectrum
from elmx._typing import Floats, Indices

# A node that adds less than this share of HᵀH's trace to the chosen ones adds only rounding.
_LEAST_NEW_SQUARES = 1e-28
# Each size that is tried is about this many times the one before.
_SIZE_RATIO = 1.05
# Errors within this many standard errors of the least count as equal, and the smallest size wins.
# The ranking has seen the rows, which flatters every further node a little.
_STANDARD_ERRORS = 0.5
# So do errors that differ by less than this share of the targets' sum of squares.
_NEGLIGIBLE_ERROR = 1e-12


def _ranked(spectrum: Spectrum, alpha: float) -> tuple[Indices, Floats, Floats]:
    """The nodes by rank, with directions and projections as in a `Spectrum` with unit values.

    Direction i involves only the nodes up to rank i, so the fit on the best few nodes is that on
    the leading directions. An intercept comes before them all.
    """
    first = int(spectrum.intercept)
    roots = np.sqrt(spectrum.values[first:, None] + alpha)
    # Any rows with the same sums will do, and these include the penalty.
    columns = roots * spectrum.directions[first:, first:]
    targets = np.zeros_like(spectrum.projections[first:])
    np.divide(spectrum.projections[first:], roots, out=targets, where=roots > 0)
    order, upper, projections = forward_selection(
        columns.T, targets.T, _LEAST_NEW_SQUARES * spectrum.trace
    )
    directions = solve_triangular(upper, np.eye(len(order))).T
    if not spectrum.intercept:
        return order, directions, projections
    means = -spectrum.directions[1:, 0] @ spectrum.directions[1:, 1:]
    constant = spectrum.values[0] ** -0.5
    centred = np.zeros((len(order) + 1, len(order) + 1))
    centred[0, 0] = constant
    centred[1:, 0] = -directions @ means[order]
    centred[1:, 1:] = directions
    return order, centred, np.vstack([constant * spectrum.projections[0], projections])


def _sizes(most: int) -> Indices:
    count = int(np.log(most) / np.log(_SIZE_RATIO)) + 2
    return np.unique(np.rint(np.geomspace(1, most, count)).astype(np.intp))


def pruned_layer(table: RowSource, layer: Layers, fit: RidgeFit) -> Layers:
    """The nodes worth keeping, best first, at the penalty of the whole layer's `fit`."""
    spectrum = fit.sums.spectrum()
    order, directions, projections = _ranked(spectrum, fit.alpha)
    if not len(order):
        return replace(layer, theta=layer.theta[:, :, :1].copy())
    ranked, sizes = replace(layer, theta=layer.theta.take(order, axis=2)), _sizes(len(order))
    in_fit = np.arange(len(directions)) < sizes[:, None] + spectrum.intercept
    errors_of = partial(
        loo_errors,
        layers=ranked,
        directions=directions,
        filters=in_fit.astype(np.float64),
        projections=projections,
        counts=table.totals.are_counts(layer.width),
    )
    errors = table.reduce(errors_of, add_in_place, ranked.width, ranked.width)
    size = sizes[_first_of_the_least(errors, table.totals, layer.width)]
    return replace(ranked, theta=ranked.theta[:, :, :size].copy())


def _first_of_the_least(errors: Floats, totals: Totals, width: int) -> int:
    errors = np.where(np.isnan(errors), np.inf, errors)
    # The mean of n squared normal residuals has a standard error of √(2/n) times itself.
    n_rows = totals.weight if totals.are_counts(width) else totals.n_rows
    margin = _STANDARD_ERRORS * np.sqrt(2 / n_rows)
    limit = errors.min() * (1 + margin) + _NEGLIGIBLE_ERROR * totals.target_energy
    return int(np.argmax(errors <= limit))
