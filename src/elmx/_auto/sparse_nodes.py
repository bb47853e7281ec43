"""Sparse nodes: one for each category, pair of categories, word, pair of words or sparse column.

Their output weights are a ridge fit by Newton steps, each solved by conjugate gradients. The
inner folds are fitted alongside, so the other members can read the cross-fitted output as a column.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from elmx._auto.columns import Columns
from elmx._auto.holdout import N_INNER_FOLDS
from elmx._auto.targets import Targets
from elmx._kernels.auto.keys import KeyTable, distinct_entries
from elmx._kernels.auto.sparse import N_FITS, SparseFits
from elmx._typing import Float32Array, Floats, Indices, Int32Array, Matrix
from elmx._utils.parallel import Workers

_TRAIN, _FINAL = N_INNER_FOLDS, N_INNER_FOLDS + 1
_PAIR_VALUE = 0.8
_WORD_PAIR_VALUE = 0.5
_TEXT_NORM = 3.0
_FEWEST_PAIRS = 8
_PAIR_ENTRIES = 700_000
_PAIRS_FOR_TRIPLES = 5
_SCREENED_ROWS = 30_000
_SCREEN_PRIOR = 10.0
# In standard errors.
_LEAST_EVIDENCE = 4.0
_MOST_WEIGHTS = 1 << 21
_FIRST_ALPHA = 60.0
_ALPHA_STEP = 3.0
_N_ALPHAS = 7
_CG_STEPS = 7
_CG_TOL = 0.05


def half_precision(values: np.ndarray) -> Float32Array:
    """Rounded so that a file can hold them in two bytes. Their noise is far larger than that."""
    return values.clip(-6e4, 6e4).astype(np.float16).astype(np.float32, order="C")


def _csr(values: Any, nodes: Any, starts: Any, width: int) -> Matrix:
    return sparse.csr_array((values, nodes, starts), (len(starts) - 1, width))


@dataclass(frozen=True)
class KeyedNodes:
    """One node for each of `keys`."""

    keys: NDArray[np.int64]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_table"}

    @cached_property
    def _table(self) -> KeyTable:
        table = KeyTable()
        table.add(self.keys)
        return table


@dataclass(frozen=True)
class CategoryNodes(KeyedNodes):
    """A term is one column of codes or several, and has a node for each combination of categories.

    `multipliers` has a row for each term, with 0 for the `columns` that are not in it. The key of
    a combination is the sum of each multiplier times its code plus 2, and its node has the value
    ``values[term]``.
    """

    columns: Indices
    multipliers: NDArray[np.int64]
    values: Float32Array

    def row_keys(self, columns: Columns) -> NDArray[np.int64]:
        """Of shape (rows, terms)."""
        return (columns.codes[self.columns].T + 2).astype(np.int64, order="C") @ self.multipliers.T

    def hidden(self, columns: Columns) -> Matrix:
        nodes = self._table.find(self.row_keys(columns).ravel()).reshape(len(columns), -1)
        found = nodes >= 0
        starts = np.append(0, found.sum(axis=1).cumsum()).astype(np.int32)
        return _csr(
            np.broadcast_to(self.values, nodes.shape)[found], nodes[found], starts, len(self.keys)
        )


@dataclass(frozen=True)
class WordNodes(KeyedNodes):
    """TF-IDF of one text column. A word counts once, however often a cell holds it."""

    column: int
    idf: Float32Array

    def hidden(self, columns: Columns) -> Matrix:
        words = columns.words[self.column]
        starts, nodes = distinct_entries(words.starts, self._table.find(words.keys), len(self.keys))
        values = self.idf[nodes]
        squares = _csr(values * values, nodes, starts, len(self.keys)) @ np.ones(
            len(self.keys), np.float32
        )
        values *= np.repeat(_TEXT_NORM / np.sqrt(np.maximum(squares, 1)), np.diff(starts))
        return _csr(values, nodes, starts, len(self.keys))[words.rows]


@dataclass(frozen=True)
class MatrixNodes:
    """The columns `keys` of a sparse matrix, each times its factor and softly bounded."""

    keys: NDArray[np.int64]
    factors: Floats

    def hidden(self, columns: Columns) -> Matrix:
        assert columns.matrix is not None
        part = columns.matrix[:, self.keys]
        values = np.arcsinh(part.data * self.factors[part.indices]).astype(np.float32)
        return _csr(
            values, part.indices.astype(np.int32), part.indptr.astype(np.int32), len(self.keys)
        )


SparseNodes = CategoryNodes | WordNodes | MatrixNodes


@dataclass(frozen=True)
class SparseLayer:
    """`coef` has shape (nodes, outputs), for the nodes of all the `parts` in turn."""

    parts: tuple[SparseNodes, ...]
    coef: Float32Array

    def outputs(self, columns: Columns) -> Float32Array:
        """Of shape (outputs, rows)."""
        total, first = np.zeros((len(columns), self.coef.shape[1]), np.float32), 0
        for part in self.parts:
            total += part.hidden(columns) @ self.coef[first : first + len(part.keys)]
            first += len(part.keys)
        return total.T


def _commonest(counts: np.ndarray, most: int) -> Indices:
    kept = np.flatnonzero(counts > 1)
    return kept if len(kept) <= most else np.sort(np.argsort(-counts, kind="stable")[:most])


def interacting_pairs(
    codes: Int32Array, residuals: Floats, targets: Targets
) -> list[tuple[int, ...]]:
    """The pairs of columns in whose cells the training rows err alike, the clearest first.

    The columns' own effects are fitted on half of the rows, and the pairs tested on the others.
    """
    n = min(targets.fold.n_train, _SCREENED_ROWS)
    tested = targets.fold.inner[:n] % 2 == 0
    codes, weights, left = codes[:, :n] + 1, targets.weights[:n], residuals[:, :n].copy()
    fitted = weights * ~tested
    for line in [*codes] * 2:
        left -= (
            np.array([np.bincount(line, part * fitted) for part in left])
            / (np.bincount(line, fitted) + _SCREEN_PRIOR)
        )[:, line]
    codes, left = codes[:, tested].astype(np.int64), (left * weights)[:, tested]
    evidence: dict[tuple[int, ...], float] = {}
    for a, b in combinations(range(len(codes)) if tested.any() else (), 2):
        cells = KeyTable().add(codes[a] << 31 | codes[b])
        counts = np.bincount(cells)
        sums, squares = (
            np.array([np.bincount(cells, part) for part in parts]) for parts in (left, left**2)
        )
        # The products of two rows' residuals in one cell, which average zero without an effect.
        agreement = ((sums**2 - squares) / (counts + _SCREEN_PRIOR)).sum()
        variance = 2 * (np.square(squares / (counts + _SCREEN_PRIOR)) * (1 - 1 / counts)).sum()
        evidence[a, b] = agreement / np.sqrt(variance + 1e-300)
    return sorted(
        (pair for pair in evidence if evidence[pair] > _LEAST_EVIDENCE),
        key=lambda pair: -evidence[pair],
    )


def combination_nodes(
    columns: Columns, used: Indices, terms: list[tuple[int, ...]]
) -> tuple[CategoryNodes, Int32Array]:
    """A node for every combination that occurs, and each row's nodes, of shape (terms, rows).

    `terms` count within the columns `used`.
    """
    member = np.array([np.isin(np.arange(len(used)), term) for term in terms])
    # Small enough that a key cannot overflow, and large enough that two hardly ever collide.
    largest = 2**58 // len(used) // (int(columns.codes.max()) + 3)
    multipliers = member * np.random.default_rng(0).integers(largest, size=member.shape)
    values = np.where(member.sum(axis=1) > 1, _PAIR_VALUE, 1).astype(np.float32)
    layer, table = CategoryNodes(np.empty(0, np.int64), used, multipliers, values), KeyTable()
    nodes = table.add(layer.row_keys(columns).T.ravel())
    return replace(layer, keys=table.keys().copy()), nodes.reshape(len(terms), -1)


def category_nodes(
    columns: Columns, used: Indices, pairs: list[tuple[int, ...]], most: int
) -> CategoryNodes:
    """For the columns `used`, their clearest `pairs`, and triples made of the very clearest."""
    leading = combinations(pairs[:_PAIRS_FOR_TRIPLES], 2)
    triples = sorted({tuple(sorted({*a, *b})) for a, b in leading if len({*a, *b}) == 3})
    terms = [(j,) for j in range(len(used))] + pairs[
        : max(_FEWEST_PAIRS, _PAIR_ENTRIES // len(columns))
    ]
    layer, nodes = combination_nodes(columns, used, terms + triples)
    return replace(layer, keys=layer.keys[_commonest(np.bincount(nodes.ravel()), most)])


def word_nodes(columns: Columns, column: int, most: int) -> WordNodes:
    words, table = columns.words[column], KeyTable()
    nodes = table.add(words.keys)
    keys = table.keys()
    counts = np.bincount(distinct_entries(words.starts, nodes, len(keys))[1], minlength=len(keys))
    kept = _commonest(counts, most)
    idf = 1 + np.log(len(words.starts) / (1 + counts[kept]))
    idf *= np.where(keys[kept] % 2, _WORD_PAIR_VALUE, 1)
    return WordNodes(keys[kept], column, half_precision(idf))


def matrix_nodes(matrix: Matrix, most: int) -> MatrixNodes:
    counts = np.bincount(matrix.indices[matrix.data != 0], minlength=matrix.shape[1])
    kept = _commonest(counts, most)
    sizes = np.bincount(matrix.indices, np.abs(matrix.data), matrix.shape[1])
    return MatrixNodes(kept.astype(np.int64), counts[kept] / sizes[kept])


def most_nodes(targets: Targets) -> int:
    return min(_MOST_WEIGHTS // len(targets.y), 300_000)


def fit_sparse(
    parts: list[SparseNodes], columns: Columns, targets: Targets, workers: Workers
) -> tuple[SparseLayer, Float32Array] | None:
    """The layer and each row's cross-fitted outputs, unless it does no better than a constant."""
    parts = [part for part in parts if len(part.keys)]
    if not parts:
        return None
    hidden = sparse.hstack([part.hidden(columns) for part in parts], "csr")
    if not hidden.nnz:
        return None
    fits, fold, loss = SparseFits(hidden), targets.fold, targets.loss
    n, n_outputs = len(columns), len(targets.y)
    # Each row has one fit that never saw it, and that fit gives its output.
    own = np.append(fold.inner, np.full(n - fold.n_train, _TRAIN))
    used = np.ones((n, N_FITS), np.float32)
    used[np.arange(n), own] = used[fold.n_train :, :_FINAL] = used[fold.n_final :] = 0
    # A node needs two of a fit's rows, just as it needed two rows to exist.
    active = fits.totals(used, np.ones_like(hidden.data)) > 1.5
    weights, squares = (used * targets.weights[:, None]).ravel(), np.square(hidden.data)
    y = targets.y.repeat(N_FITS, axis=1)
    baselines = targets.baselines[[0] * _FINAL + [1]].T[:, None].astype(np.float32)

    coef = np.zeros((n_outputs, hidden.shape[1], N_FITS), np.float32)
    outputs = np.zeros((n_outputs, n, N_FITS), np.float32)
    best, least = None, targets.held_out_loss(baselines[:, :, _TRAIN])
    for step in range(_N_ALPHAS):
        gradients, hessians = (
            part.reshape(len(part), n, N_FITS)
            for part in loss.derivatives(y, (outputs + baselines).reshape(n_outputs, -1), weights)
        )
        if not step:
            unit = float(hessians[:, : fold.n_train, _TRAIN].mean())
        alpha = unit * _FIRST_ALPHA / _ALPHA_STEP**step
        for k in range(n_outputs):
            curvature = hessians[k % len(hessians)]
            rhs = -fits.totals(gradients[k]) - alpha * coef[k]
            scale = active / (fits.totals(curvature, squares) + alpha)
            coef[k] += fits.solve(curvature, rhs, scale, alpha, _CG_STEPS, _CG_TOL)
            outputs[k] = fits.outputs(coef[k])
        error = targets.held_out_loss((outputs[:, fold.held_out] + baselines)[:, :, _TRAIN])
        if error < least:
            best = half_precision(coef[:, :, _FINAL].T), outputs[:, np.arange(n), own]
        if error > least * 0.998 or workers.is_late():
            break
        least = error
    return best and (SparseLayer(tuple(parts), best[0]), best[1])
