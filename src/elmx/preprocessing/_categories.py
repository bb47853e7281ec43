"""Learn a column's categories, and find them in a later batch."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from elmx._typing import Floats, Indices, Int32Array
from elmx._utils.text import quoted
from elmx.preprocessing._cells.blanks import NULL_MARKS
from elmx.preprocessing._cells.inference import is_identifier
from elmx.preprocessing._cells.labels import LabelMatcher, label_of, tidied, usual_spellings
from elmx.preprocessing._column_cells import Cells
from elmx.preprocessing._column_encoders import CategoricalEncoder, DroppedColumn, TypedColumn
from elmx.preprocessing._column_values import Doubt
from elmx.preprocessing._findings import Report
from elmx.preprocessing._target_means import CategoryMeans

# A category with fewer rows than this says too little to deserve an output of its own.
_MIN_CATEGORY_ROWS = 3
_MIN_CATEGORY_SHARE = 0.002
_COMMON_AMONG_IDENTIFIERS = 10
# Many different cells of this many words are free text, in which new ones are no surprise.
_FREE_TEXT_CELLS, _FREE_TEXT_WORDS = 50, 5
# A category's mean target is pulled towards the overall mean as if by at least, and at most,
# this many rows.
_PRIOR_ROWS = (0.1, 100.0)


def without_slips(cells: Cells) -> tuple[Cells, list[Doubt]]:
    """The column as text, with each rare spelling of a category joined to its usual one."""
    if is_identifier(cells.counts):
        return cells, []
    texts, rows = cells.texts
    if not (meant := usual_spellings(texts, np.bincount(rows, minlength=len(texts)))):
        return cells, []
    codes = np.arange(len(texts))
    codes[list(meant)] = list(meant.values())
    kept, codes = np.unique(codes, return_inverse=True)
    joined = Cells(cells.name, [texts[index] for index in kept.tolist()], codes[rows])
    for slip, usual in meant.items():
        if tidied(texts[slip]) != tidied(texts[usual]):
            explanation = f"is a rare spelling of {quoted(texts[usual])}, and is read as that"
            return joined, [
                Doubt("spelling", int(np.argmax(rows == slip)), texts[slip], explanation)
            ]
    return joined, []


def fit_categories(
    cells: Cells, weight: Floats | None, target: Floats | None, max_categories: int
) -> tuple[CategoricalEncoder | DroppedColumn, TypedColumn]:
    """Learn from the rows of positive weight, and return all the rows too."""
    texts, rows = cells.texts
    counts = np.bincount(rows if weight is None else rows[weight > 0], minlength=len(texts))
    is_filled = np.fromiter(map(bool, texts), bool, len(texts))
    n_rows, n_filled = counts.sum(), counts[is_filled].sum()
    if not n_filled:
        return DroppedColumn("empty", 1.0), TypedColumn("empty")
    if is_identifier(counts[is_filled]) and not cells.levels:
        # Among identifiers, a value such as "guest" is worth a category. The others get none.
        counts = np.where(is_filled & (counts < _COMMON_AMONG_IDENTIFIERS), 0, counts)
        if not counts[is_filled].any():
            dropped = DroppedColumn("identifier", float(1 - n_filled / n_rows))
            return dropped, TypedColumn("identifier", texts=cells.texts)
    n_left_out = n_rows - counts.sum()

    order = np.array(sorted(np.flatnonzero(counts).tolist(), key=texts.__getitem__))
    labels, counts = tuple(map(texts.__getitem__, order.tolist())), counts[order]
    positions = np.full(len(texts), -1, np.int32)
    positions[order] = np.arange(len(order))
    codes = positions[rows]
    flagged, statistics = labels, np.empty((1, 0))
    if len(labels) > max_categories:
        common = np.argsort(-counts, kind="stable")[:max_categories]
        fewest = max(_MIN_CATEGORY_ROWS, _MIN_CATEGORY_SHARE * n_rows)
        flagged = tuple(labels[index] for index in np.sort(common[counts[common] >= fewest]))
        statistics = np.append(counts, n_left_out)[:, None] / n_rows
        if target is not None:
            weight = np.ones(len(rows)) if weight is None else weight
            slots = codes % np.intp(len(labels) + 1)
            one_fold = np.zeros(len(rows), np.intp)
            overall, means = _target_means(slots, len(labels) + 1, weight, target, one_fold)
            statistics = np.hstack([statistics, overall + means.of_all().T])
    blank_as = _blank_label(labels)
    encoder = CategoricalEncoder(
        "categorical",
        flagged,
        labels if len(labels) > max_categories else (),
        statistics,
        levels=tuple(map(label_of, cells.levels)),
        blank_as=blank_as,
        blank_share=float(counts[labels.index(blank_as)] / n_rows) if blank_as in labels else 0.0,
        unseen_share=1.0 if n_left_out else _unseen_share(labels, counts),
    )
    ranks = encoder.ranks(texts, positions)
    numbers = None if ranks is None else ranks[rows]
    return encoder, TypedColumn("categorical", numbers, codes, len(labels), cells.texts)


def read_categories(
    cells: Cells, encoder: CategoricalEncoder, report: Report
) -> tuple[Int32Array, Floats | None, Indices]:
    """The code and the rank of each distinct cell, and each row's index among those."""
    values, rows = cells.factorized()
    matcher = encoder.matcher
    codes = list(map(matcher.exact.get, values))
    for index in [index for index, code in enumerate(codes) if code is None]:
        codes[index], doubt = matcher.find(values[index])
        if doubt:
            report("category", values[index], doubt)
    positions = np.array(codes, np.int32)
    return positions, encoder.ranks(values, positions), rows


class Unmatched(NamedTuple):
    """The rows that are blank, and those of a category unseen in training, with the commonest."""

    n_blank: int
    n_unseen: int
    example: Any = None


def count_unmatched(cells: Cells, codes: Int32Array, matcher: LabelMatcher) -> Unmatched:
    """`codes` has the category of each distinct cell."""
    odd = np.flatnonzero((codes < 0) | (codes == matcher.exact[None]))
    if not len(odd):
        return Unmatched(0, 0)
    is_new = codes[odd] < 0
    is_new[is_new] = [label_of(cells.values[i]) != "" for i in odd[is_new].tolist()]
    blank, new = cells.counts[odd[~is_new]], cells.counts[odd[is_new]]
    example = cells.values[odd[is_new][new.argmax()]] if len(new) else None
    return Unmatched(int(blank.sum()), int(new.sum()), example)


def training_statistics(
    column: TypedColumn, weight: Floats, target: Floats | None, fold: Indices
) -> Floats:
    """The category statistics of each training row, from other rows only, as a new row gets."""
    assert column.codes is not None
    n_slots = column.n_categories + 1
    codes, used = column.codes % np.intp(n_slots), weight > 0
    shares = (np.bincount(codes[used], minlength=n_slots)[codes] - used) / used.sum()
    if target is None:
        return shares[:, None]
    overall, means = _target_means(codes, n_slots, weight, target, fold)
    return np.column_stack([shares, overall + means.cross_fitted(codes, fold).T])


def _blank_label(labels: tuple[str, ...]) -> str:
    """Readers of CSV turn "NA" and "None" into blanks, so a new blank is likeliest that word."""
    words = NULL_MARKS.union(["None"]).intersection(labels)
    return next(iter(words)) if len(words) == 1 else ""


def _unseen_share(labels: tuple[str, ...], counts: Indices) -> float:
    """The Good-Turing estimate of the share of later rows that have a new category."""
    if len(labels) >= _FREE_TEXT_CELLS:
        sample = labels[:: len(labels) // _FREE_TEXT_CELLS]
        if sum(label.count(" ") + 1 for label in sample) >= _FREE_TEXT_WORDS * len(sample):
            return 1.0
    return float((counts == 1).sum() / counts.sum())


def _target_means(
    slots: Indices, n_slots: int, weight: Floats, target: Floats, fold: Indices
) -> tuple[Floats, CategoryMeans]:
    """The overall mean target, and the categories' deviations from it."""
    overall = np.average(target, axis=0, weights=weight)
    deviations, n_folds = (target - overall).T, int(fold.max()) + 1
    return overall, CategoryMeans(slots, n_slots, deviations, weight, fold, n_folds, _PRIOR_ROWS)
