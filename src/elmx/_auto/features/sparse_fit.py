"""Fits the output weights of sparse nodes: ridge, by Newton steps and conjugate gradients.

The inner folds are fitted alongside the final model, so that the members can learn from outputs
that hold no row's own target.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import sparse

from elmx._auto import tuning
from elmx._auto.data.columns import ColumnRoles, Columns
from elmx._auto.data.folds import FINAL, N_INNER_FOLDS, TRAIN, Fold
from elmx._auto.data.targets import Targets
from elmx._auto.features import sparse_nodes
from elmx._auto.features.sparse import SparseLayer, SparseNodes
from elmx._auto.features.sparse_nodes import half_precision
from elmx._auto.features.target_encoding import encode_target
from elmx._kernels.auto.sparse import N_FITS, SparseFits
from elmx._typing import Float32Array, Floats, Indices
from elmx._utils.parallel import Workers

# A layer, and its cross-fitted outputs for the fold's rows.
FittedLayer = tuple[SparseLayer, Float32Array]

# The fits that leave out an inner fold come first, and then these two.
_TRAIN_FIT, _FINAL_FIT = N_INNER_FOLDS + TRAIN, N_INNER_FOLDS + FINAL


def _rows_of_fits(fold: Fold) -> tuple[Float32Array, Indices]:
    """Which rows each fit uses, of shape (rows, fits), and for each row a fit that does not."""
    n = len(fold.rows)
    blind_fit = np.append(fold.inner, np.full(n - fold.n_train, _TRAIN_FIT))
    used = np.ones((n, N_FITS), np.float32)
    used[np.arange(n), blind_fit] = 0
    used[fold.n_train :, :_FINAL_FIT] = 0
    used[fold.n_final :] = 0
    return used, blind_fit


def _fit_layer(
    parts: list[SparseNodes], columns: Columns, targets: Targets, workers: Workers
) -> FittedLayer | None:
    """None if the layer does no better than a constant."""
    parts = [part for part in parts if len(part.keys)]
    if not parts:
        return None
    hidden = sparse.hstack([part.hidden(columns) for part in parts], "csr")
    if not hidden.nnz:
        return None
    fits, fold = SparseFits(hidden), targets.fold
    n_outputs, n = targets.y.shape
    used, blind_fit = _rows_of_fits(fold)
    # A node needs as many of a fit's rows as it needed to exist.
    is_active = fits.totals(used, np.ones_like(hidden.data)) > max(targets.fewest_rows, 2) - 0.5
    squares = np.square(hidden.data)
    # The loss takes each row once for each fit.
    y = targets.y.repeat(N_FITS, axis=1)
    weights = (used * targets.weights[:, None]).ravel()
    baselines = targets.baselines[[TRAIN] * _FINAL_FIT + [FINAL]].T[:, None].astype(np.float32)

    coef = np.zeros((n_outputs, hidden.shape[1], N_FITS), np.float32)
    outputs = np.zeros((n_outputs, n, N_FITS), np.float32)
    best, least = None, targets.held_out_loss(baselines[:, :, _TRAIN_FIT])
    for step in range(tuning.SPARSE_N_ALPHAS):
        scores = (outputs + baselines).reshape(n_outputs, -1)
        derivatives = targets.loss.derivatives(y, scores, weights)
        gradients, hessians = (part.reshape(len(part), n, N_FITS) for part in derivatives)
        if not step:
            row_curvature = float(hessians[:, : fold.n_train, _TRAIN_FIT].mean())
        alpha = row_curvature * tuning.SPARSE_FIRST_ALPHA / tuning.SPARSE_ALPHA_STEP**step
        for k in range(n_outputs):
            curvature = hessians[k % len(hessians)]
            rhs = -fits.totals(gradients[k]) - alpha * coef[k]
            preconditioner = is_active / (fits.totals(curvature, squares) + alpha)
            n_steps = 1 if workers.is_late() else tuning.CG_STEPS
            coef[k] += fits.solve(curvature, rhs, preconditioner, alpha, n_steps, tuning.CG_TOL)
            outputs[k] = fits.outputs(coef[k])
        error = targets.held_out_loss((outputs[:, fold.held_out] + baselines)[:, :, _TRAIN_FIT])
        if error < least:
            layer = SparseLayer(tuple(parts), half_precision(coef[:, :, _FINAL_FIT].T))
            best = layer, outputs[:, np.arange(n), blind_fit]
        if error > least * (1 - tuning.SPARSE_LEAST_GAIN) or workers.is_late():
            break
        least = error
    return best


def _whole_combination(
    columns: Columns, used: Indices, residuals: Floats, targets: Targets
) -> FittedLayer | None:
    """Target encoding of all these categories together, if rows that share them are related."""
    nodes, (codes,) = sparse_nodes.all_combinations(columns, used, [tuple(range(len(used)))])
    weights, fold = targets.weights.astype(np.float64), targets.fold
    encodings = [encode_target(codes, len(nodes.keys), own, targets) for own in residuals]
    tables, cross_fitted = map(np.array, zip(*encodings, strict=True))
    products = (cross_fitted * residuals * weights)[:, : fold.n_train].sum(axis=0)
    if not abs(products.sum()) > tuning.COMBINATION_EVIDENCE * np.linalg.norm(products):
        return None
    coef = half_precision(tables[:, 1:].T)
    kept = coef.any(axis=1)
    nodes = replace(nodes, keys=nodes.keys[kept], values=np.ones(1, np.float32))
    return SparseLayer((nodes,), coef[kept]), cross_fitted


def fit_sparse_layers(
    columns: Columns, roles: ColumnRoles, residuals: Floats, targets: Targets, workers: Workers
) -> list[FittedLayer]:
    """Those that the table calls for. `columns` are in the fold's order."""
    most = min(tuning.MOST_SPARSE_WEIGHTS // len(targets.y), tuning.MOST_SPARSE_NODES)
    n_texts = len(columns.words)
    parts: list[SparseNodes] = [
        sparse_nodes.word_nodes(columns, j, most // n_texts, targets) for j in range(n_texts)
    ]
    if roles.interactions is not None:
        # A layer is one feature to the members, so it must read one column only.
        return list(filter(None, [_fit_layer([part], columns, targets, workers) for part in parts]))
    if columns.matrix is not None:
        parts.append(sparse_nodes.matrix_nodes(columns.matrix, most, targets))
    widest = np.sort(np.argsort(-roles.n_categories, kind="stable")[: tuning.MOST_SPARSE_COLUMNS])
    if targets.fold.is_by_time:
        # As for target encoding, a category's cross-fitted output would differ from its later one.
        widest = widest[:0]
    pairs = []
    # One-hot features serve for a few categories, and target encoding for one column of many.
    has_many = len(widest) > 1 and roles.n_categories.max() > tuning.MANY_CATEGORIES
    if has_many and not workers.is_late():
        pairs = sparse_nodes.interacting_pairs(columns.codes[widest], residuals, targets)
    if pairs or (parts and len(widest)):
        parts.append(sparse_nodes.combination_nodes(columns, widest, pairs, most, targets))
    layers = [_fit_layer(parts, columns, targets, workers)]
    if pairs:
        layers.append(_whole_combination(columns, widest, residuals, targets))
    return [layer for layer in layers if layer is not None]
