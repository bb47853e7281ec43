"""Small, evenly spread samples of rows, which explanations compare a row with."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from elmx._auto.columns import Columns
from elmx._auto.training import Problem
from elmx._typing import Floats, Indices

_ROW_RANGE = (10, 100)
_MOST_VALUES = 1 << 16


def systematic_sample(keys: np.ndarray, weights: Floats, count: int) -> Indices:
    """The rows at `count` evenly spaced quantiles of the keys."""
    order = np.argsort(keys, kind="stable")
    totals = weights[order].cumsum()
    return order[np.searchsorted(totals, (np.arange(count) + 0.5) / count * totals[-1])]


def compact_rows(columns: Columns, rows: Indices) -> Columns:
    """These rows, and no text of any other."""
    taken = columns[rows]
    return replace(taken, words=tuple(words.compacted() for words in taken.words))


def training_background(problem: Problem, weights: Floats) -> Columns:
    """Training rows across the range of the target, and fewer of them if they are wide."""
    columns, classes = problem.columns, problem.structure.classes
    n = len(columns) - problem.structure.n_validation
    width = len(columns.numbers) + len(columns.codes)
    width += sum(words.lengths().mean() for words in columns.words)
    width += 0 if columns.matrix is None else columns.matrix.nnz / len(columns)
    count = min(n, int(np.clip(_MOST_VALUES / max(width, 1), *_ROW_RANGE)))
    keys = problem.y[0] if classes is None else classes
    return compact_rows(columns, systematic_sample(keys[:n], weights[:n], count))
