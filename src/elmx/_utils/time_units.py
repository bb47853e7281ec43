"""Dates and durations, for the estimators that take them as plain counts of their unit."""

from __future__ import annotations

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from elmx._utils.column_warning import warn_of_column
from elmx._utils.feature_names import as_frame
from elmx._utils.text import quoted

# NumPy accepts a step of "0s", and then kills the process by dividing by it.
TIME_STEP = r"\[([1-9][0-9]{0,8})?(Y|M|W|D|h|m|s|ms|us|ns|ps|fs|as)\]"
TIME_UNIT = rf"([Mm]8{TIME_STEP}( zoned)?)?"
"""A NumPy type, such as "M8[ns]", with " zoned" for times in a zone. Other columns have ""."""


def time_units(X: Any) -> list[str]:
    """Each column's `TIME_UNIT`, or an empty list if no column holds dates or durations."""
    if (frame := as_frame(X)) is not None:
        units = [_unit(dtype) for dtype in frame.schema.values()]
        return units if any(units) else []
    if isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "mM" and "[" in X.dtype.str:
        return [X.dtype.str[1:]] * X.shape[1]
    return []


def as_counts(X: Any, units: list[str], fitted: list[str] | None) -> Any:
    """X as floats, with times in the units of fit where those are known, and NaN for NaT."""
    fitted = units if fitted is None else fitted
    frame = as_frame(X)
    if not units and frame is None:
        return X  # Counts in an array, which only the caller can vouch for.
    names: list[Any] = list(range(X.shape[1])) if frame is None else frame.columns
    counts = np.empty((len(X), len(names)), order="F")
    for index, name in enumerate(names):
        values = X[:, index] if frame is None else frame.get_column(name).to_numpy()
        unit, wanted = (each[index] if each else "" for each in (units, fitted))
        if _meaning(unit) != _meaning(wanted):
            warn_of_column(
                str(name),
                "zone" if unit[:1] == wanted[:1] else "unit",
                f"held {_meaning(wanted)} in fit, but now holds {_meaning(unit)}, such as "
                f"{quoted(str(values[0]))}. Give it the type that it had",
            )
        if unit:
            values = _counts(values, unit.split()[0], wanted.partition(" ")[0])
        counts[:, index] = values
    return counts


def target_counts(y: Any, fitted: str) -> tuple[Any, str]:
    """A target of times as counts of the `fitted` unit, or else of its own; and that unit."""
    y = _without_zones(y)
    values = np.asarray(y) if hasattr(y, "__array__") or isinstance(y, list) else None
    if values is None or values.dtype.kind not in "mM":
        return y, ""
    refuse_nat(values)
    unit = fitted if fitted[:1] == values.dtype.kind else values.dtype.str[1:]
    return _counts(values, values.dtype.str[1:], unit), unit


def _without_zones(y: Any) -> Any:
    """pandas gives NumPy its times in a zone as objects. Other libraries give them in UTC."""
    if nw.dependencies.is_pandas_dataframe(y) and any(map(_zoned_unit, y.dtypes)):
        return y.apply(_without_zones)
    unit = _zoned_unit(getattr(y, "dtype", None))
    return y.to_numpy(f"M8[{unit}]") if unit else y


def _zoned_unit(dtype: Any) -> str:
    dtype = getattr(dtype, "pyarrow_dtype", dtype)
    return dtype.unit if getattr(dtype, "tz", None) else ""


def refuse_nat(y: Any) -> None:
    """As a number, NaT is −9e18."""
    values = np.asarray(y)
    if values.dtype.kind in "mM" and np.isnat(values).any():
        row = np.nonzero(np.atleast_1d(np.isnat(values)))[0][0]
        raise ValueError(f"Input y contains NaT, in row {row}. Leave out rows with no target.")


def _unit(dtype: Any) -> str:
    if isinstance(dtype, nw.Datetime):
        return f"M8[{dtype.time_unit}]" + " zoned" * (dtype.time_zone is not None)
    if isinstance(dtype, nw.Duration):
        return f"m8[{dtype.time_unit}]"
    return "M8[D]" if isinstance(dtype, nw.Date) else ""


def _meaning(unit: str) -> str:
    if unit.startswith("M"):
        return "times with a zone" if unit.endswith("zoned") else "dates with no zone"
    return "durations" if unit else "numbers"


def _counts(values: Any, unit: str, wanted: str) -> Any:
    if values.dtype == object:
        values = [value if hasattr(value, "isoformat") else None for value in values]
    values = np.asarray(values, unit)
    wanted = wanted if wanted[:1] == unit[0] else unit
    zero = np.zeros((), wanted)
    return (values - zero) / (np.ones((), wanted) - zero)
