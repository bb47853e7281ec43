"""What is stored for a table encoder."""

from __future__ import annotations

from typing import Any

import numpy as np

from elmx.persistence._estimator import FEATURES, EstimatorSchema
from elmx.persistence._fields import (
    FLAG,
    NUMBER,
    TEXT,
    Array,
    Fields,
    Many,
    OneOf,
    Optional,
    Reader,
    Record,
    require,
    word,
)
from elmx.preprocessing import TableEncoder
from elmx.preprocessing._column_encoders import (
    CategoricalEncoder,
    DateEncoder,
    DroppedColumn,
    NumericEncoder,
)


def _check_categories(code: CategoricalEncoder, reader: Reader) -> None:
    require(len(code.statistics) == len(code.labels) + 1, "a row of statistics per category")


_TEXTS = Many(TEXT, container=tuple)
_COLUMN_ENCODER = OneOf(
    {
        "number": Record(
            NumericEncoder,
            kind=word("numeric", "boolean"),
            median=NUMBER,
            flags_blanks=FLAG,
            blank_words=_TEXTS,
        ),
        "date": Record(
            DateEncoder,
            kind=word("date"),
            median=NUMBER,
            flags_blanks=FLAG,
            cycles=Many(word("year", "week", "day"), container=tuple),
        ),
        "category": Record(
            CategoricalEncoder,
            _check_categories,
            kind=word("categorical"),
            flagged=_TEXTS,
            labels=_TEXTS,
            statistics=Array("categories", "statistics", empty=True),
        ),
        "unused": Record(DroppedColumn, kind=word("empty", "identifier")),
    }
)


def _check_encoder(state: dict[str, Any], reader: Reader) -> None:
    widths = [len(code.suffixes()) for code in state["codes"]]
    expected = np.repeat(np.arange(len(widths)), widths)
    require(np.array_equal(state["source_columns_"], expected), "the outputs that the codes give")


ENCODER = EstimatorSchema(
    TableEncoder,
    {
        **FEATURES,
        "names": Many(TEXT, "features"),
        "codes": Many(_COLUMN_ENCODER, "features"),
        "source_columns_": Array("encoded", dtype="<i8", below="features", empty=True),
        "sklearn_output_config": Optional(
            Fields({"transform": word("default", "pandas", "polars")})
        ),
    },
    _check_encoder,
)
