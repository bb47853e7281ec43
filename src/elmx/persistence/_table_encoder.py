"""What is stored for a table encoder."""

from __future__ import annotations

from typing import Any

import numpy as np

from elmx.persistence._estimator import FEATURES, OUTPUT_FORM, EstimatorSchema
from elmx.persistence._fields import (
    FLAG,
    NON_NEGATIVE,
    NUMBER,
    TEXT,
    Array,
    Many,
    OneOf,
    Optional,
    Plain,
    Reader,
    Record,
    require,
    word,
)
from elmx.preprocessing import TableEncoder
from elmx.preprocessing._cells.clocks import UTC, is_clock
from elmx.preprocessing._cells.reading import NOTATIONS, CellFormat
from elmx.preprocessing._column_encoders import (
    CategoricalEncoder,
    DateEncoder,
    DroppedColumn,
    NumericEncoder,
)
from elmx.preprocessing._cycles import CYCLE_DAYS


def _check_categories(code: CategoricalEncoder, reader: Reader) -> None:
    require(len(code.statistics) == len(code.labels) + 1, "a row of statistics per category")
    require(code.categories and set(code.flagged) <= set(code.categories), "flags of categories")
    require(code.labels or not code.statistics.size, "categories for the statistics")


def _check_notation(code: NumericEncoder | DateEncoder, reader: Reader) -> None:
    require(code.format.notation in ("", *NOTATIONS[code.kind]), "a notation of the column's kind")


_TEXTS = Many(TEXT, container=tuple)
_KNOWN_SHARE = Plain(float, lambda share: 0 <= share <= 1)
_SHARE = Optional(_KNOWN_SHARE)
_STATISTICS = Array("categories", "statistics", empty=True)
_FORMAT = Record(
    CellFormat,
    unit=Optional(TEXT),
    zone=Optional(TEXT),
    notation=word("", *NOTATIONS["numeric"], *NOTATIONS["date"]),
    largest=Optional(NON_NEGATIVE),
    lenient=FLAG,
    blank_words=_TEXTS,
    reads_bounds=FLAG,
    clock=Plain(str, is_clock),
)
_QUANTITY = {
    "median": NUMBER,
    "flags_blanks": FLAG,
    "format": _FORMAT,
    "blank_share": _SHARE,
}
_COLUMN_ENCODER = OneOf(
    {
        "number": Record(
            NumericEncoder,
            _check_notation,
            kind=word("numeric", "boolean"),
            **_QUANTITY,
        ),
        "date": Record(
            DateEncoder,
            _check_notation,
            kind=word("date"),
            cycles=Many(word(*CYCLE_DAYS), container=tuple),
            **_QUANTITY,
        ),
        "category": Record(
            CategoricalEncoder,
            _check_categories,
            kind=word("categorical"),
            flagged=_TEXTS,
            labels=_TEXTS,
            statistics=_STATISTICS,
            levels=_TEXTS,
            blank_as=TEXT,
            blank_share=_SHARE,
            unseen_share=_KNOWN_SHARE,
            respells=FLAG,
        ),
        "unused": Record(DroppedColumn, kind=word("empty", "identifier"), blank_share=_SHARE),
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
        "folds_case": FLAG,
        "source_columns_": Array("encoded", dtype="<i8", below="features", empty=True),
        **OUTPUT_FORM,
    },
    _check_encoder,
)


def encoder_from_1(state: dict[str, Any]) -> None:
    """Format 1 knew no units or zones, and of shares only whether they were zero."""
    for code in state["codes"]:
        fields = code["value"]
        if code["type"] in ("number", "date"):
            fields["format"] = dict.fromkeys(["unit", "zone", "largest"])
            fields["format"].update(notation="", lenient=False)
            fields["blank_share"] = None if fields["flags_blanks"] else 0.0
            if code["type"] == "number":
                fields["reads_bounds"] = False
            else:
                fields["blank_words"] = []
        elif code["type"] == "category":
            fields.update(levels=[], blank_as="", unseen_share=None if fields["labels"] else 0.0)
            fields["blank_share"] = None if "" in (fields["labels"] or fields["flagged"]) else 0.0


def encoder_from_2(state: dict[str, Any], data: bytearray) -> None:
    """Format 2 matched ß as s, read times in UTC, and counted no dropped column's blanks."""
    state["folds_case"] = False
    for code in state["codes"]:
        fields = code["value"]
        if code["type"] in ("number", "date"):
            fields["format"]["clock"] = UTC
            fields["format"]["blank_words"] = fields.pop("blank_words")
            fields["format"]["reads_bounds"] = code["type"] == "number" and fields.pop(
                "reads_bounds"
            )
        elif code["type"] == "category":
            # Only a column of many categories from format 1 lacks the share.
            fields["respells"] = fields["unseen_share"] is not None
            if not fields["respells"]:
                fields["unseen_share"] = _share_of_single_rows(fields["statistics"], data)
        else:
            fields["blank_share"] = None


def _share_of_single_rows(statistics: Any, data: bytearray) -> float:
    """The rarest categories may have had one row each."""
    shares = _STATISTICS.read(statistics, Reader(data))[:-1, :1]
    return float(np.clip(shares[shares == shares.min(initial=0.01)].sum(), 0, 1))
