"""From `Columns` to the dense features that ramps and radial nodes read."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from elmx._auto import sparse_nodes
from elmx._auto.columns import ColumnRoles, Columns, ColumnSources
from elmx._auto.sparse_nodes import SparseLayer, SparseNodes
from elmx._auto.target_encoding import encode_target
from elmx._auto.targets import Targets
from elmx._typing import Float32Array, Floats, Indices
from elmx._utils.parallel import Workers

# In days: the year, the week and the day. Three days before 1970 was a Monday.
_PERIODS, _SHIFTS = (365.2425, 7.0, 1.0), (0.0, 3.0, 0.0)
_MOST_FLAGS = 12
_LEAST_FLAG_SHARE = 0.005
_FEW_CATEGORIES = 6
_MANY_CATEGORIES = 30
_MOST_ENCODED_OUTPUTS = 8
_MEDIAN_ROWS = 5000
_MOST_SPARSE_COLUMNS = 9
# In standard errors.
_LEAST_EVIDENCE = 6.0


@dataclass(frozen=True)
class DenseFeatures:
    """The features, in order:

    - each number, with `fills` in place of a blank;
    - a flag for a blank in each of the numbers `blanks`;
    - ``(days + shift) mod period`` for the numbers `cycles`, which are dates;
    - a flag for each row of `flags`, which is a column of codes and a code;
    - for each row of `lookups`, a column and an offset, ``tables[offset + code + 1]``;
    - the length of each text;
    - the outputs of each of the sparse `layers`.
    """

    fills: Floats
    blanks: Indices
    cycles: Indices
    periods: Floats
    shifts: Floats
    flags: Indices
    lookups: Indices
    tables: Float32Array
    layers: tuple[SparseLayer, ...]

    def transform(self, columns: Columns, learned: np.ndarray | None = None) -> Floats:
        """Of shape (features, rows). `learned` stands in for the lookups and the layers."""
        blank = np.isnan(columns.numbers)
        numbers = np.where(blank, self.fills[:, None], columns.numbers)
        if learned is None:
            looked_up = self.tables[columns.codes[self.lookups[:, 0]] + (self.lookups[:, 1:] + 1)]
            learned = np.concatenate(
                [looked_up, *(layer.outputs(columns) for layer in self.layers)]
            )
        return np.concatenate(
            [
                numbers,
                blank[self.blanks],
                (numbers[self.cycles] + self.shifts[:, None]) % self.periods[:, None],
                columns.codes[self.flags[:, 0]] == self.flags[:, 1:],
                learned[: len(self.lookups)],
                *(words.lengths()[None] for words in columns.words),
                learned[len(self.lookups) :],
            ]
        )

    def sources(self, sources: ColumnSources) -> Indices:
        """Each feature's column in the user's table, and −1 for the layers' outputs."""
        n_outputs = sum(layer.coef.shape[1] for layer in self.layers)
        parts = [sources.numbers[[*range(len(self.fills)), *self.blanks, *self.cycles]]]
        parts += [sources.codes[self.flags[:, 0]], sources.codes[self.lookups[:, 0]]]
        return np.concatenate([*parts, sources.words, np.full(n_outputs, -1)])


def _cycles(days: Floats) -> list[tuple[float, float]]:
    """Those that the dates go round, and do not always meet at one point."""
    days = days[~np.isnan(days)]
    return [
        (period, shift)
        for period, shift in zip(_PERIODS, _SHIFTS, strict=True)
        if len(days) and np.ptp(days) > 1.2 * period and np.ptp((days + shift) % period) > 1e-6
    ]


def _flagged(counts: np.ndarray) -> Indices:
    common = np.argsort(-counts, kind="stable")[:_MOST_FLAGS]
    if np.count_nonzero(counts) <= 2:
        return common[:1]
    return np.sort(common[counts[common] >= _LEAST_FLAG_SHARE * counts.sum()])


def _whole_combination(
    columns: Columns, used: Indices, residuals: Floats, targets: Targets
) -> tuple[SparseLayer, Float32Array] | None:
    """Target encoding of all these categories together, if rows that share them are related."""
    layer, (codes,) = sparse_nodes.combination_nodes(columns, used, [tuple(range(len(used)))])
    weights, train = targets.weights.astype(np.float64), slice(targets.fold.n_train)
    tables, lines = zip(
        *(encode_target(codes, len(layer.keys), line, weights, targets.fold) for line in residuals),
        strict=True,
    )
    products = (np.array(lines) * residuals * weights)[:, train].sum(axis=0)
    if not abs(products.sum()) > _LEAST_EVIDENCE * np.linalg.norm(products):
        return None
    layer = replace(layer, values=np.ones(1, np.float32))
    return SparseLayer((layer,), sparse_nodes.half_precision(np.array(tables)[:, 1:].T)), np.array(
        lines
    )


def _sparse_layers(
    columns: Columns, roles: ColumnRoles, residuals: Floats, targets: Targets, workers: Workers
) -> list[tuple[SparseLayer, Float32Array]]:
    most = sparse_nodes.most_nodes(targets)
    parts: list[SparseNodes] = [
        sparse_nodes.word_nodes(columns, j, most // len(columns.words))
        for j in range(len(columns.words))
    ]
    if columns.matrix is not None:
        parts.append(sparse_nodes.matrix_nodes(columns.matrix, most))
    widest = np.sort(np.argsort(-roles.n_categories, kind="stable")[:_MOST_SPARSE_COLUMNS])
    # Ramps on flags serve for a few categories, and target encoding for one column of many.
    combine = (
        len(widest) > 1 and roles.n_categories.max() > _MANY_CATEGORIES and not workers.is_late()
    )
    pairs = (
        sparse_nodes.interacting_pairs(columns.codes[widest], residuals, targets) if combine else []
    )
    if pairs or (parts and len(widest)):
        parts.append(sparse_nodes.category_nodes(columns, widest, pairs, most))
    layers = [sparse_nodes.fit_sparse(parts, columns, targets, workers)]
    if pairs:
        layers.append(_whole_combination(columns, widest, residuals, targets))
    return [layer for layer in layers if layer is not None]


def fit_features(
    columns: Columns, roles: ColumnRoles, targets: Targets, workers: Workers
) -> tuple[DenseFeatures, Float32Array]:
    """The features of the final model, and the cross-fitted `learned` ones of the fold's rows.

    `columns` are in the table's order, and `targets` in the fold's.
    """
    fold = targets.fold
    blanks = np.flatnonzero(np.isnan(columns.numbers).any(axis=1))
    some = np.sort(columns.numbers[:, :_MEDIAN_ROWS])
    fills = np.nan_to_num(some[np.arange(len(some)), (~np.isnan(some)).sum(axis=1) // 2 - 1])
    cycles = [(j, *cycle) for j in roles.dates for cycle in _cycles(columns.numbers[j])]
    # The numbers are most of a long table, and are not needed again.
    columns = replace(columns, numbers=columns.numbers[:0])[fold.rows]

    residuals = -targets.loss.gradient(targets.y, targets.baselines[0][:, None].astype(np.float32))
    spreads = np.abs(residuals[:, : fold.n_train]).mean(axis=1)
    residuals = residuals[
        np.sort(np.argsort(-spreads, kind="stable")[:_MOST_ENCODED_OUTPUTS])
    ].astype(np.float64)
    weights = targets.weights.astype(np.float64)
    flags, looked_up, tables, learned = [], [], [], []
    for j, (codes, size) in enumerate(zip(columns.codes, roles.n_categories, strict=True)):
        counts = np.bincount(codes[: fold.n_final] + 1, minlength=size + 1)
        flags += [(j, code) for code in _flagged(counts[1:])]
        if size <= _FEW_CATEGORIES:
            continue
        encodings = [encode_target(codes, size, line, weights, fold) for line in residuals]
        if size > _MANY_CATEGORIES:
            # A new row is not among those counted, so neither is a training row itself.
            others = counts[codes + 1] - (np.arange(len(codes)) < fold.n_final)
            encodings.append((counts.astype(np.float32), others.astype(np.float32)))
        for table, line in encodings:
            looked_up.append(j)
            tables.append(table)
            learned.append(line)

    layers = _sparse_layers(columns, roles, residuals, targets, workers)
    learned += [line for _, lines in layers for line in lines]
    offsets = np.cumsum([0, *map(len, tables)])[:-1]
    cycle_columns, periods, shifts = np.reshape(cycles, (-1, 3)).T
    features = DenseFeatures(
        fills,
        blanks,
        cycle_columns.astype(np.intp),
        periods.copy(),
        shifts.copy(),
        np.array(flags, np.intp).reshape(-1, 2),
        np.column_stack([looked_up, offsets]).astype(np.intp),
        np.concatenate([np.zeros(0, np.float32), *tables]),
        tuple(layer for layer, _ in layers),
    )
    return features, np.array(learned, np.float32).reshape(len(learned), len(columns))
