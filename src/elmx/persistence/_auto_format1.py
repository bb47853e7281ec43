"""AutoELM as release 0.1 stored it. Such a model keeps its own engine's arrays in every format."""

from __future__ import annotations

from typing import Any

from elmx._auto.format1 import (
    Format1Calibration,
    Format1Ensemble,
    Format1Grid,
    Format1Member,
    Format1Model,
    Format1Residuals,
)
from elmx.persistence._auto_members import LAYER, RowMajor
from elmx.persistence._fields import (
    FLAG,
    NON_NEGATIVE,
    NUMBER,
    Array,
    Many,
    Optional,
    Reader,
    Record,
    require,
)


def _check_grid(grid: Format1Grid, reader: Reader) -> None:
    for knots, count in zip(grid.knots, grid.n_knots, strict=True):
        require(
            1 <= count <= len(knots) and (knots[: count - 1] < knots[1:count]).all(), "rising knots"
        )


_MEMBER = Record(
    Format1Member,
    layer=LAYER,
    coef=RowMajor(Array("nodes+1", "targets")),
    alpha=NON_NEGATIVE,
    logistic=FLAG,
)
FORMAT_1_MODEL = Record(
    Format1Model,
    ensemble=Record(
        Format1Ensemble,
        grid=Record(
            Format1Grid,
            _check_grid,
            columns=Array("lines", dtype="<i8"),
            knots=Array("lines", "knots"),
            n_knots=Array("lines", dtype="<i4"),
        ),
        center=Array("targets"),
        scale=Array("targets"),
        shares=Array("members"),
        members=Many(_MEMBER, "members", tuple),
    ),
    calibration=Optional(Record(Format1Calibration, linear=NUMBER, logarithmic=NUMBER)),
    residuals=Optional(
        Record(
            Format1Residuals,
            levels=Array("bands", "outputs"),
            scales=Array("bands", "outputs"),
            sizes=Array("residuals", "outputs"),
            coverages=Array("residuals", "outputs"),
        )
    ),
)


def auto_from_1(state: dict[str, Any]) -> None:
    is_classifier = "classes_" in state
    old = {
        "ensemble": state["ensemble"],
        **{name: state.pop(name, None) for name in ("calibration", "residuals")},
    }
    state |= {
        "format1": old,
        "ensemble": None,
        "sources": None,
        "background": None,
        "unchecked": [],
        "notes": [],
        "baseline_error_": None,
    }
    state["error_name_"] = "share misclassified" if is_classifier else "root mean squared error"
    state["class_weights" if is_classifier else "intervals"] = None
