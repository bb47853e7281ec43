"""What is stored of a fold's features and bins."""

from __future__ import annotations

import numpy as np

from elmx._auto.features import blocks
from elmx._auto.features.binning import QuantileGrid
from elmx._auto.features.calendar import CALENDAR_PARTS
from elmx._auto.features.dense import DenseFeatures
from elmx._auto.features.sparse import CombinationNodes, MatrixNodes, SparseLayer, WordNodes
from elmx.persistence._fields import (
    COUNT,
    Array,
    Deflated,
    Many,
    Narrowed,
    OneOf,
    Reader,
    Record,
    require,
    word,
)


def _keys(below: str | None = None) -> Narrowed:
    return Narrowed("keys", dtype="<i8", stored="<u4", below=below)


def _check_words(nodes: WordNodes | blocks.TextLength, reader: Reader) -> None:
    require(nodes.column < reader.sizes["words"], "a column of text")


def _check_matrix(nodes: MatrixNodes, reader: Reader) -> None:
    reader.bind("encoders", 0)


def _check_sparse_layer(layer: SparseLayer, reader: Reader) -> None:
    require(
        len(layer.coef) == sum(len(part.keys) for part in layer.parts),
        "a weight for each sparse node",
    )


_SPARSE_NODES = OneOf(
    {
        "categories": Record(
            CombinationNodes,
            keys=_keys(),
            columns=Array("combined", dtype="<i8", below="codes"),
            multipliers=Array("terms", "combined", dtype="<i8"),
            values=Array("terms", dtype="<f4"),
        ),
        "words": Record(
            WordNodes,
            _check_words,
            keys=_keys(),
            column=COUNT,
            idf=Narrowed("keys", dtype="<f4", stored="<f2"),
        ),
        "matrix": Record(MatrixNodes, _check_matrix, keys=_keys("features"), factors=Array("keys")),
    }
)


def _check_periods(block: blocks.Cycles | blocks.Waves, reader: Reader) -> None:
    require((block.periods > 0).all(), "positive periods")


def _check_steps(block: blocks.Steps, reader: Reader) -> None:
    require((block.widths > 0).all() and (block.counts >= 1).all(), "positive steps")


def _check_features(features: DenseFeatures, reader: Reader) -> None:
    reader.bind("dense", len(features))


def _check_grid(grid: QuantileGrid, reader: Reader) -> None:
    ends = grid.n_knots.cumsum(dtype=np.int64)
    require(grid.n_knots.all() and ends[-1] == len(grid.knots), "a count for each column's knots")
    require(np.delete(grid.knots[1:] > grid.knots[:-1], ends[:-1] - 1).all(), "rising knots")


_NUMBERS = Array("block", dtype="<i8", below="numbers")
_CODES = Array("block", dtype="<i8", below="codes")
_BLOCK = OneOf(
    {
        "blanks": Record(blocks.Blanks, columns=_NUMBERS),
        "cycles": Record(
            blocks.Cycles,
            _check_periods,
            columns=_NUMBERS,
            periods=Array("block"),
            shifts=Array("block"),
        ),
        "calendar": Record(
            blocks.Calendar,
            columns=_NUMBERS,
            parts=Many(word(*CALENDAR_PARTS), "block", tuple),
        ),
        "steps": Record(
            blocks.Steps,
            _check_steps,
            columns=_NUMBERS,
            origins=Array("block"),
            widths=Array("block"),
            counts=Array("block"),
        ),
        "waves": Record(blocks.Waves, _check_periods, columns=_NUMBERS, periods=Array("block")),
        "formulas": Record(
            blocks.Formulas,
            columns=_NUMBERS,
            others=_NUMBERS,
            operations=Many(word(*blocks.OPERATIONS), "block", tuple),
        ),
        "one-hot": Record(blocks.OneHot, columns=_CODES, codes=Array("block", dtype="<i8")),
        "codes": Record(blocks.Codes, columns=_CODES),
        "lookups": Record(
            blocks.Lookups,
            columns=_CODES,
            offsets=Array("block", dtype="<i8"),
            tables=Deflated(Narrowed("entries", dtype="<f8", stored="<f4")),
        ),
        "text length": Record(blocks.TextLength, _check_words, column=COUNT),
        "sparse": Record(
            SparseLayer,
            _check_sparse_layer,
            parts=Many(_SPARSE_NODES, container=tuple),
            coef=Narrowed("weights", "layer outputs", dtype="<f4", stored="<f2"),
        ),
    }
)
FEATURES = Record(
    DenseFeatures,
    _check_features,
    fills=Array("numbers", empty=True),
    blocks=Many(_BLOCK, container=tuple),
)
GRID = Record(
    QuantileGrid,
    _check_grid,
    columns=Array("binned", dtype="<i8", below="dense"),
    knots=Deflated(Narrowed("all knots", dtype="<f8", stored="<f4")),
    n_knots=Array("binned", dtype="<i4"),
)


def check_lookups(features: DenseFeatures, n_categories: list[int]) -> None:
    """`n_categories` has the count for each column of codes."""
    for block in features.blocks:
        if isinstance(block, blocks.Lookups):
            for column, offset in zip(block.columns, block.offsets.tolist(), strict=True):
                is_whole = offset + n_categories[column] < len(block.tables)
                require(is_whole, "an entry for each category")
