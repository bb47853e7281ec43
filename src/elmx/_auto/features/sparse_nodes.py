"""Chooses the sparse nodes for a table."""

from __future__ import annotations

from dataclasses import replace
from itertools import combinations

import numpy as np

from elmx._auto import tuning
from elmx._auto.data.columns import Columns
from elmx._auto.data.targets import Targets
from elmx._auto.features.sparse import CombinationNodes, MatrixNodes, WordNodes
from elmx._kernels.auto.keys import KeyTable, distinct_entries
from elmx._typing import Float32Array, Floats, Indices, Int32Array, Matrix

# Columns of codes whose categories are combined.
Term = tuple[int, ...]


def half_precision(values: np.ndarray) -> Float32Array:
    """Rounded so that a file can hold them in two bytes. Their noise is far larger than that."""
    return values.clip(-6e4, 6e4).astype(np.float16).astype(np.float32, order="C")


def _commonest(counts: np.ndarray, most: int, targets: Targets) -> Indices:
    """Up to `most` of the nodes that enough rows have. One row alone can teach nothing."""
    kept = np.flatnonzero(counts >= max(targets.fewest_rows, 2))
    if len(kept) <= most:
        return kept
    return np.sort(np.argsort(-counts, kind="stable")[:most])


def _cell_totals(cells: np.ndarray, outputs: Floats) -> Floats:
    return np.array([np.bincount(cells, output) for output in outputs])


def _agreement(cells: Int32Array, residuals: Floats) -> float:
    """In standard errors, how alike the residuals of two rows in one cell are."""
    counts = np.bincount(cells)
    sums, squares = _cell_totals(cells, residuals), _cell_totals(cells, residuals**2)
    shrunk = counts + tuning.SCREEN_PRIOR_ROWS
    # The products of two rows' residuals in one cell, which average zero without an effect.
    products = ((sums**2 - squares) / shrunk).sum()
    variance = 2 * (np.square(squares / shrunk) * (1 - 1 / counts)).sum()
    return products / np.sqrt(variance + 1e-300)


def interacting_pairs(codes: Int32Array, residuals: Floats, targets: Targets) -> list[Term]:
    """The pairs of columns in whose cells the training rows err alike, the clearest first.

    The columns' own effects are fitted on half of the rows, and the pairs tested on the others.
    """
    n = min(targets.fold.n_train, tuning.SCREENED_ROWS)
    is_tested = targets.fold.inner[:n] % 2 == 0
    if not is_tested.any():
        return []
    codes, weights, left = codes[:, :n] + 1, targets.weights[:n], residuals[:, :n].copy()
    fitted_weights = np.where(is_tested, 0, weights)
    # Two sweeps of backfitting.
    for column in [*codes, *codes]:
        mass = np.bincount(column, fitted_weights) + tuning.SCREEN_PRIOR_ROWS
        left -= (_cell_totals(column, left * fitted_weights) / mass)[:, column]
    codes, left = codes[:, is_tested].astype(np.int64), (left * weights)[:, is_tested]
    evidence: dict[Term, float] = {
        (a, b): _agreement(KeyTable().add(codes[a] << 31 | codes[b]), left)
        for a, b in combinations(range(len(codes)), 2)
    }
    clear = [pair for pair in evidence if evidence[pair] > tuning.PAIR_EVIDENCE]
    return sorted(clear, key=lambda pair: -evidence[pair])


def all_combinations(
    columns: Columns, used: Indices, terms: list[Term]
) -> tuple[CombinationNodes, Int32Array]:
    """A node for every combination that occurs, and each row's nodes, of shape (terms, rows).

    `terms` count within the columns `used`.
    """
    is_in_term = np.array([np.isin(np.arange(len(used)), term) for term in terms])
    # Small enough that a key cannot overflow, and large enough that two hardly ever collide.
    largest = 2**58 // len(used) // (int(columns.codes.max()) + 3)
    multipliers = is_in_term * np.random.default_rng(0).integers(largest, size=is_in_term.shape)
    values = np.where(is_in_term.sum(axis=1) > 1, tuning.PAIR_VALUE, 1).astype(np.float32)
    keyless = CombinationNodes(np.empty(0, np.int64), used, multipliers, values)
    table = KeyTable()
    nodes = table.add(keyless.row_keys(columns).T.ravel())
    return replace(keyless, keys=table.keys().copy()), nodes.reshape(len(terms), -1)


def combination_nodes(
    columns: Columns, used: Indices, pairs: list[Term], most: int, targets: Targets
) -> CombinationNodes:
    """For the columns `used`, their clearest `pairs`, and triples made of the very clearest."""
    unions = ({*a, *b} for a, b in combinations(pairs[: tuning.PAIRS_FOR_TRIPLES], 2))
    triples = sorted({tuple(sorted(union)) for union in unions if len(union) == 3})
    n_pairs = max(tuning.FEWEST_PAIRS, tuning.PAIR_ENTRIES // len(columns))
    singles: list[Term] = [(j,) for j in range(len(used))]
    found, nodes = all_combinations(columns, used, singles + pairs[:n_pairs] + triples)
    counts = np.bincount(nodes[:, : targets.fold.n_final].ravel())
    return replace(found, keys=found.keys[_commonest(counts, most, targets)])


def word_nodes(columns: Columns, column: int, most: int, targets: Targets) -> WordNodes:
    """A text counts once, however many rows hold it."""
    words, table = columns.words[column][: targets.fold.n_final].compacted(), KeyTable()
    nodes = table.add(words.keys)
    keys = table.keys()
    _, entries = distinct_entries(words.starts, nodes, len(keys))
    counts = np.bincount(entries, minlength=len(keys))
    kept = _commonest(counts, most, targets)
    idf = 1 + np.log(len(words.starts) / (1 + counts[kept]))
    # A pair of words has an odd key.
    idf *= np.where(keys[kept] % 2, tuning.WORD_PAIR_VALUE, 1)
    return WordNodes(keys[kept], column, half_precision(idf))


def matrix_nodes(matrix: Matrix, most: int, targets: Targets) -> MatrixNodes:
    matrix = matrix[: targets.fold.n_final]
    counts = np.bincount(matrix.indices[matrix.data != 0], minlength=matrix.shape[1])
    kept = _commonest(counts, most, targets)
    sizes = np.bincount(matrix.indices, np.abs(matrix.data), matrix.shape[1])
    return MatrixNodes(kept.astype(np.int64), counts[kept] / sizes[kept])
