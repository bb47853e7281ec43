"""Small, evenly spread samples of rows, which explanations compare a row with."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from elmx._auto import tuning
from elmx._auto.data.columns import Columns
from elmx._auto.data.problem import Problem
from elmx._typing import Floats, Indices


def systematic_sample(keys: np.ndarray, weights: Floats, count: int) -> Indices:
    """The rows at `count` evenly spaced quantiles of the keys."""
    order = np.argsort(keys, kind="stable")
    totals = weights[order].cumsum()
    return order[np.searchsorted(totals, (np.arange(count) + 0.5) / count * totals[-1])]


def compact_rows(columns: Columns, rows: Indices) -> Columns:
    """These rows, and no text of any other."""
    taken = columns[rows]
    return replace(taken, words=tuple(words.compacted() for words in taken.words))


def training_background(problem: Problem) -> Columns:
    """Training rows across the range of the target, and fewer of them if they are wide."""
    columns, classes = problem.columns, problem.structure.classes
    n = len(columns) - problem.structure.n_validation
    width = len(columns.numbers) + len(columns.codes)
    width += sum(words.lengths().mean() for words in columns.words)
    if columns.matrix is not None:
        width += columns.matrix.nnz / len(columns)
    affordable = tuning.BACKGROUND_VALUES / max(width, 1)
    count = min(n, int(np.clip(affordable, *tuning.BACKGROUND_ROW_RANGE)))
    weights = problem.sample_weights(problem.y, problem.weights)
    keys = problem.y[0] if classes is None else classes
    return compact_rows(columns, systematic_sample(keys[:n], weights[:n], count))
