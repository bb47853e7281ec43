"""Looks for differences, sums, products and ratios of two numbers that the first ramps have missed.

A ramp reads one feature, so it can follow a diagonal only by many steps. A formula is proposed if
the held-out residuals differ between its quantile bins by more than chance.
"""

from __future__ import annotations

import math

import numpy as np
from scipy.special import chdtri

from elmx._auto import tuning
from elmx._auto.data.problem import Problem
from elmx._auto.ensemble import FoldModel
from elmx._auto.features.blocks import OPERATIONS
from elmx._auto.fitting.pool import Pool
from elmx._kernels.auto.arithmetic import N_BINS, N_LANES, bin_sums
from elmx._typing import Float32Array, Floats, Indices

# The kernel's operation that takes the first column alone.
_ALONE = len(OPERATIONS)


def _main_numbers(problem: Problem, model: FoldModel, pool: Pool, most: int) -> Indices:
    """Those that the ramps use most. A flag, the time and a constrained column are left out."""
    data, pilot, columns = pool.folds[0], pool.pilots[0], model.grid.columns
    features = np.flatnonzero((columns < len(problem.roles.signs)) & (data.n_bins > 2))
    features = np.intersect1d(features, data.free_features())
    usage = pilot.usage[features, -1]
    return columns[features[np.argsort(-usage, kind="stable")[:most]]]


def _terms(pool: Pool, chosen: Indices) -> tuple[Float32Array, int]:
    """For each row, the gradients of the main outputs, and two measures of their variance.

    The gradients' own squares allow for uneven noise. The Hessians serve for a rare class, of
    which a bin may have no row. Also returns the number of those outputs.
    """
    rows = pool.rows[chosen]
    gradients, hessians = rows.loss.derivatives(rows.y, pool.scores()[:, chosen], rows.weights)
    outputs = np.argsort(-np.square(gradients).sum(axis=1), kind="stable")[: N_LANES - 2]
    curvatures = np.broadcast_to(hessians, gradients.shape)[outputs].mean(axis=0)
    gradients = gradients[outputs] - gradients[outputs].mean(axis=1, keepdims=True)
    squares = np.square(gradients).mean(axis=0)
    terms = np.zeros((len(chosen), N_LANES), np.float32)
    terms[:, : len(outputs)] = gradients.T
    terms[:, -2] = squares
    terms[:, -1] = curvatures * (squares.sum() / (curvatures.sum() + 1e-30))
    return terms, len(outputs)


def _chi_squares(numbers: Floats, formulas: Indices, terms: Float32Array) -> Floats:
    sums = bin_sums(numbers, formulas, terms).astype(np.float64)
    variances = sums[:, :, -2:].max(axis=2) + 1e-30
    return (np.square(sums[:, :, :-2]).sum(axis=2) / variances).sum(axis=1)


def _clearest(formulas: Indices, evidence: Floats) -> Indices:
    """Those with evidence above 0, the clearest first, and one for each pair of columns."""
    order = np.argsort(-evidence, kind="stable")[: np.count_nonzero(evidence > 0)]
    _, firsts = np.unique(formulas[order, 1:], axis=0, return_index=True)
    return formulas[order[np.sort(firsts)][: tuning.MOST_FORMULAS]]


def promising_formulas(
    problem: Problem, model: FoldModel, pool: Pool, rng: np.random.Generator
) -> Indices:
    """As `ColumnRoles.formulas` has them. `model` is the encoding of the pool's first fold."""
    held_out = np.concatenate([data.fold.rows[data.fold.held_out] for data in pool.folds])
    chosen = rng.permutation(len(held_out))[: tuning.FORMULA_ROWS]
    affordable = math.isqrt(2 * tuning.FORMULA_WORK // (len(OPERATIONS) * len(chosen)))
    columns = _main_numbers(problem, model, pool, affordable)
    if len(columns) < 2 or len(chosen) < tuning.FEWEST_FORMULA_ROWS:
        return np.empty((0, 3), np.intp)
    numbers = problem.columns.numbers[np.ix_(columns, held_out[chosen])]
    numbers = np.where(np.isnan(numbers), model.features.fills[columns, None], numbers)
    terms, n_outputs = _terms(pool, chosen)

    pairs = np.column_stack(np.triu_indices(len(columns), 1))
    formulas = np.vstack([np.insert(pairs, 0, code, axis=1) for code in range(len(OPERATIONS))])
    singles = np.array([(_ALONE, j, j) for j in range(len(columns))])
    n_free = (N_BINS - 1) * n_outputs
    # What one column's bins show is no evidence for a formula of it.
    unfitted = (_chi_squares(numbers, singles, terms) - n_free).clip(0)
    bars = chdtri(n_free, tuning.FORMULA_CHANCE / len(formulas))
    bars = bars + unfitted[formulas[:, 1:]].max(axis=1)
    found = _clearest(formulas, _chi_squares(numbers, formulas, terms) - bars)
    found[:, 1:] = columns[found[:, 1:]]
    return found
