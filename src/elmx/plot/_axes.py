"""What the figures share."""

from __future__ import annotations

from collections.abc import Iterable
from numbers import Integral
from typing import Any

from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from elmx._utils.text import printable

BLUE, GREY, ORANGE = "#1f6fb2", "#b0b7bf", "#d9730d"


def plain_axes(ax: Axes | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def label_dates(ax: Axes) -> None:
    ax.xaxis.set_major_locator(locator := AutoDateLocator(maxticks=7))
    ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))


def literal(names: Iterable[Any]) -> list[str]:
    """Names as plain text: matplotlib reads dollar signs as mathematics."""
    return [str(name).replace("$", r"\$") for name in names]


def short(text: Any, most: int = 28) -> str:
    """A column's name or a cell, on one line that leaves room for the figure."""
    line = printable(str(text)[: most + 1])
    return literal([line if len(line) <= most else line[: most - 1] + "…"])[0]


def position(name: str, value: Any, count: int) -> int:
    """Negative positions count from the end."""
    if not (isinstance(value, Integral) and -count <= int(value) < count):
        raise ValueError(f"{name} must be a position from 0 to {count - 1}; got {value!r}.")
    return int(value) % count
