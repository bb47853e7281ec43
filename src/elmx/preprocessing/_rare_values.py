"""Makes a fitted encoder forget what only a few rows told it."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from elmx._typing import Indices
from elmx.preprocessing._column_encoders import CategoricalEncoder, ColumnEncoder, NumericEncoder
from elmx.preprocessing._table_encoder import TableEncoder


def _common_only(code: CategoricalEncoder, counts: Indices, fewest: int) -> CategoricalEncoder:
    is_kept = counts >= fewest
    if is_kept.all():
        return code
    # A new row is as likely to miss the rest as a training row would have been without itself.
    missed = counts[counts <= fewest].sum() / counts.sum() if is_kept.any() else 1.0
    code = replace(code, unseen_share=max(code.unseen_share, float(missed)))
    kept = tuple(label for label, own in zip(code.categories, is_kept, strict=True) if own)
    if not (kept and code.labels):
        return replace(code, flagged=kept or ("",), labels=(), statistics=np.empty((1, 0)))
    # The statistics are shares of the rows, and the last is that of any other category.
    others = code.statistics[np.append(~is_kept, True)].sum(axis=0)
    return replace(
        code,
        flagged=tuple(sorted({*code.flagged} & {*kept})),
        labels=kept,
        statistics=np.vstack([code.statistics[:-1][is_kept], others]),
    )


def _rounded_up(size: float) -> float:
    """To the next 1, 2 or 5 times a power of ten, which is enough to tell a column's units."""
    unit = 10.0 ** math.floor(math.log10(size))
    return min(step * unit for step in (1, 2, 5, 10, 20) if step * unit >= size)


def forget_rare_values(encoder: TableEncoder, counts: Mapping[int, Indices], fewest: int) -> None:
    """Its categories of fewer rows become unseen ones. The encoder must have had no target.

    `counts` has the categories' rows, by column. A column without counts keeps no category,
    unless they are declared levels.
    """

    def forgetful(index: int, code: ColumnEncoder) -> ColumnEncoder:
        if isinstance(code, CategoricalEncoder) and (index in counts or not code.levels):
            none = np.zeros(len(code.categories), np.intp)
            return _common_only(code, counts.get(index, none), fewest)
        if isinstance(code, NumericEncoder) and 1e-300 < (code.format.largest or 0) < 1e300:
            largest = _rounded_up(code.format.largest or 0)
            return replace(code, format=replace(code.format, largest=largest))
        return code

    encoder._set_columns(encoder._names, [forgetful(*pair) for pair in enumerate(encoder._codes)])
