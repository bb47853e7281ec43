"""Makes the explanations' background: weighted points that stand for the training rows.

None of them is a row. Each takes its place in every column from a pool of neighbouring rows, and
its values from the columns' quantiles. So each column has nearly its true distribution, which a
sample of as many rows would not, and columns that move together still do.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.stats import rankdata

from elmx._auto import tuning
from elmx._auto.data.columns import Columns
from elmx._auto.data.duplicates import CellCounter, first_rows
from elmx._auto.data.folds import FINAL
from elmx._auto.data.pooled_values import pooled_values
from elmx._auto.data.words import Words
from elmx._auto.explain.background import Background, compact_rows, systematic_sample
from elmx._auto.explain.values import predictions_of
from elmx._auto.fitting.train import Training
from elmx._kernels.auto.pools import nearest_pools
from elmx._typing import Floats, Indices, Matrix
from elmx._utils.parallel import Workers


@dataclass(frozen=True)
class _Sample:
    """Weighted training rows, in the order of their `predictions`, of shape (outputs, rows).

    `boosts` say how much more often than its weight a row should be drawn. `kinds` are equal for
    rows that count as one. `mean` is the mean prediction on the whole table.
    """

    columns: Columns
    weights: Floats
    predictions: Floats
    boosts: Floats
    kinds: Indices
    mean: Floats


def _width(columns: Columns) -> float:
    """The values in one row."""
    width = len(columns.numbers) + len(columns.codes)
    width += sum(words.lengths().mean() for words in columns.words)
    if columns.matrix is not None:
        width += columns.matrix.nnz / len(columns)
    return max(width, 1)


def _order_keys(predictions: Floats) -> Floats:
    """The prediction or, among several, the most unusual output and its value."""
    if len(predictions) == 1:
        return predictions[0]
    standard = predictions - predictions.mean(axis=1, keepdims=True)
    standard /= np.abs(standard).max(axis=1, keepdims=True) + 1e-300
    return 2 * standard.argmax(axis=0) + standard.max(axis=0)


def _drawn(keys: Floats, weights: Floats, boosts: Floats, count: int) -> tuple[Indices, Floats]:
    """Up to `count` positions in the order of the keys, and the shares that they stand for."""
    if len(keys) <= count:
        order = np.argsort(keys, kind="stable")
        return order, weights[order] / weights.sum()
    drawn, repeats = np.unique(systematic_sample(keys, weights * boosts, count), return_counts=True)
    order = np.argsort(keys[drawn], kind="stable")
    shares = (repeats / boosts[drawn])[order]
    return drawn[order], shares / shares.sum()


def _sample(training: Training, count: int, workers: Workers) -> _Sample:
    """Half of it goes to the unusual predictions, such as those of a rare class."""
    problem, ensemble, fold = training.problem, training.ensemble, training.pool.folds[0].fold
    rows = fold.rows[: fold.n_final]
    weights = problem.sample_weights(problem.y, problem.weights)[rows]
    rough = ensemble.from_scores(training.pool.pilots[0].scores[FINAL, :, : fold.n_final])
    rough_mean = rough @ (weights / weights.sum())
    distances = np.abs((rough - rough_mean[:, None]) / ensemble.scale[:, None]).sum(axis=0)
    boosts = 1 + distances / (np.average(distances, weights=weights) + 1e-300)
    drawn, shares = _drawn(_order_keys(rough), weights, boosts, count)
    columns = compact_rows(problem.columns, rows[drawn])
    predictions = predictions_of(ensemble.predict, columns, workers)
    # The pilot has scored every row, so the sample need only measure how the model differs.
    mean = rough_mean + (predictions - rough[:, drawn]) @ shares
    assert problem.structure.equal_cells is not None
    kinds = problem.structure.equal_cells[rows[drawn]]
    return _Sample(columns, shares, predictions, boosts[drawn], kinds, mean)


def _ranks(sample: _Sample) -> Floats:
    """Of the numbers and the codes. Blanks come last, and categories by their mean prediction."""
    keys, places = [np.nan_to_num(sample.columns.numbers, nan=np.inf)], np.arange(len(sample.kinds))
    for codes in sample.columns.codes:
        means = np.bincount(codes + 1, places) / np.bincount(codes + 1).clip(1)
        keys.append(np.argsort(np.argsort(means))[codes + 1])
    return rankdata(np.vstack(keys), axis=1)


def _pools(sample: _Sample, ranks: Floats, importances: Floats, size: int) -> Matrix:
    """Of shape (pools, rows), with a 1 where a row, or one of its kind, is in a pool."""
    _, kinds = np.unique(sample.kinds, return_inverse=True)
    distinct = np.sort(first_rows(kinds))
    main = np.argsort(-importances, kind="stable")[: tuning.RADIAL_COLUMN_RANGE[0]]
    stretched = ranks[np.ix_(main, distinct)] * np.sqrt(importances[main, None])
    # The last coordinate is the place among the predictions.
    points = np.vstack([stretched, distinct], dtype=np.float32)
    numbers = np.empty(len(distinct), np.intp)
    numbers[kinds[distinct]] = nearest_pools(points, min(size, len(distinct)), tuning.POOL_WINDOW)
    return sparse.csr_array((np.ones(len(kinds)), (numbers[kinds], np.arange(len(kinds)))))


def _quantile_places(ranks: Floats, weights: Floats, wanted: Floats, shares: Floats) -> Indices:
    """Places among the sorted rows, for points that are in the order of `wanted`."""
    order, places = np.argsort(wanted, kind="stable"), np.empty(len(wanted), np.intp)
    middles = shares[order].cumsum() - shares[order] / 2
    places[order] = np.searchsorted(weights[np.argsort(ranks, kind="stable")].cumsum(), middles)
    return places.clip(max=len(ranks) - 1)


def _cells(sample: _Sample, ranks: Floats, wanted: Floats, shares: Floats, size: int) -> Columns:
    """The points' numbers and codes. `wanted` has their mean ranks: (columns, points)."""
    columns, n_numbers = sample.columns, len(sample.columns.numbers)
    places = [
        _quantile_places(own, sample.weights, theirs, shares)
        for own, theirs in zip(ranks, wanted, strict=True)
    ]
    numbers = np.empty((n_numbers, len(shares)))
    for line, values, own in zip(numbers, np.sort(columns.numbers), places, strict=False):
        if n_filled := np.count_nonzero(~np.isnan(values)):
            pooled = pooled_values(values[None, :n_filled], size)[0]
            values[:n_filled] = pooled if n_filled >= size else np.nan
        line[:] = values[own]
    codes = np.empty((len(columns.codes), len(shares)), np.int32)
    for j, values in enumerate(columns.codes, n_numbers):
        codes[j - n_numbers] = values[np.argsort(ranks[j], kind="stable")[places[j]]]
    return Columns(numbers, codes)


def _part_from_rows(cells: Columns, table: Columns, size: int, rng: np.random.Generator) -> None:
    """Among columns of few values, a point can be a rare row by chance. It then trades a cell."""
    lines, counter = [*cells.numbers, *cells.codes], CellCounter(table)
    for _ in range(tuning.BACKGROUND_TRADES if lines else 0):
        counts = counter(cells)
        clashes = np.flatnonzero((counts > 0) & (counts < size))
        if not len(clashes):
            break
        for point in clashes:
            line, other = lines[rng.integers(len(lines))], rng.integers(len(cells))
            line[[point, other]] = line[[other, point]]


def _mixed_entries(
    entries: Matrix, is_usable: np.ndarray, places: Floats, size: int, rng: np.random.Generator
) -> list[Indices]:
    """For each point, usable columns drawn from the entries of the many rows around its place."""
    n, starts = entries.shape[0], entries.indptr
    span, mixed = min(max(n // len(places), size), n), []
    for first in (places - span / 2).astype(np.intp).clip(0, n - span):
        near = entries.indices[starts[first] : starts[first + span]]
        usable = near[is_usable[near]]
        length = round(len(near) / span) if len(usable) else 0
        mixed.append(rng.choice(usable, length, replace=length > len(usable)))
    return mixed


def _mixed_words(words: Words, places: Floats, size: int, rng: np.random.Generator) -> Words:
    keys, numbers = np.unique(words.keys, return_inverse=True)
    shape = len(words.starts) - 1, len(keys) + 1
    by_text = sparse.csr_array((np.ones(len(numbers)), numbers, words.starts), shape)
    by_row = by_text[words.rows]
    by_text.sum_duplicates()
    mixed = _mixed_entries(by_row, np.bincount(by_text.indices) >= size, places, size, rng)
    starts = np.cumsum([0, *map(len, mixed)], dtype=np.int64)
    return Words(starts, keys[np.concatenate(mixed)], np.arange(len(mixed)))


def _mixed_matrix(matrix: Matrix, places: Floats, size: int, rng: np.random.Generator) -> Matrix:
    """An entry has its column's mean value."""
    totals, counts = np.bincount(matrix.indices, matrix.data), np.bincount(matrix.indices)
    mixed = [np.unique(own) for own in _mixed_entries(matrix, counts >= size, places, size, rng)]
    indices, starts = np.concatenate(mixed), np.cumsum([0, *map(len, mixed)])
    shape = len(mixed), matrix.shape[1]
    return sparse.csr_array((totals[indices] / counts[indices], indices, starts), shape)


def pooled_background(
    training: Training, importances: Floats, rng: np.random.Generator, workers: Workers
) -> Background:
    """Wide rows get fewer points. `importances` has an entry for each of the user's columns."""
    problem, size = training.problem, training.problem.fewest_rows
    affordable = tuning.BACKGROUND_VALUES / _width(problem.columns)
    count = int(np.clip(affordable, *tuning.BACKGROUND_ROW_RANGE))
    rows_per_point = size if workers.is_late() else max(tuning.BACKGROUND_ROWS_PER_POINT, size)
    sample = _sample(training, count * rows_per_point, workers)
    ranks, sources = _ranks(sample), np.append(problem.sources.numbers, problem.sources.codes)

    pools = _pools(sample, ranks, importances[sources], size)
    weights, sizes = pools @ sample.weights, pools.sum(axis=1)
    places = pools @ np.arange(len(sample.kinds)) / sizes
    boosts = pools @ (sample.weights * sample.boosts) / weights
    drawn, shares = _drawn(places, weights, boosts, count)
    wanted, places = (pools[drawn] @ ranks.T).T / sizes[drawn], places[drawn]

    cells = _cells(sample, ranks, wanted, shares, size)
    _part_from_rows(cells, problem.columns, size, rng)
    words = tuple(_mixed_words(own, places, size, rng) for own in sample.columns.words)
    matrix = sample.columns.matrix
    if matrix is not None:
        matrix = _mixed_matrix(matrix, places, size, rng)
    return Background(replace(cells, words=words, matrix=matrix), shares, sample.mean, size)
