"""Draw predictions against the truth."""

from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from elmx.cli._messages import printable

_MOST_CLASSES = 30
_MOST_CLASSES_WITH_COUNTS = 12
_MOST_LABEL_CHARACTERS = 24


def save_plot(
    path: Path, format: str, target: str, y: NDArray[Any], predicted: NDArray[Any], classify: bool
) -> None:
    # A name with dollar signs is text, not a formula.
    with matplotlib.rc_context({"text.parse_math": False, "text.usetex": False}):
        figure = Figure(figsize=(6.5, 6), dpi=130, layout="constrained")
        axes = figure.subplots()
        (_draw_confusion if classify else _draw_scatter)(axes, y, predicted)
        name = _short(target)
        axes.set(xlabel=f"true {name}", ylabel=f"predicted {name}", title=f"{len(y):,} rows")
        figure.savefig(path, format=format.lower())


def _draw_scatter(axes: Axes, y: NDArray[Any], predicted: NDArray[Any]) -> None:
    opacity = float(np.clip(500 / len(y), 0.1, 0.8))
    axes.scatter(y, predicted, s=12, alpha=opacity, linewidths=0, rasterized=True)
    ends = [min(y.min(), predicted.min()), max(y.max(), predicted.max())]
    axes.plot(ends, ends, color="0.3", linewidth=1, label="exact")
    axes.legend(loc="upper left", frameon=False)


def _draw_confusion(axes: Axes, y: NDArray[Any], predicted: NDArray[Any]) -> None:
    both = np.concatenate([y, predicted])
    labels, codes, totals = np.unique(both, return_inverse=True, return_counts=True)
    shown = np.sort(np.argsort(-totals, kind="stable")[:_MOST_CLASSES])
    names = [_short(str(label)) for label in labels[shown]]
    names += ["(others)"] * (len(labels) > len(shown))
    indices = np.full(len(labels), len(shown))
    indices[shown] = np.arange(len(shown))
    counts = np.zeros((len(names), len(names)), int)
    np.add.at(counts, (indices[codes[len(y) :]], indices[codes[: len(y)]]), 1)

    shares = counts / np.maximum(counts.sum(axis=0), 1)
    image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    axes.figure.colorbar(image, label="share of the true class", shrink=0.7)
    axes.set_xticks(range(len(names)), names, rotation=90 * (max(map(len, names)) > 2))
    axes.set_yticks(range(len(names)), names)
    if len(names) <= _MOST_CLASSES_WITH_COUNTS:
        for (row, column), count in np.ndenumerate(counts):
            colour = "white" if shares[row, column] > 0.5 else "black"
            axes.text(column, row, f"{count:,}", ha="center", va="center", color=colour)


def _short(text: str) -> str:
    cut = len(text) > _MOST_LABEL_CHARACTERS
    return printable(text[:_MOST_LABEL_CHARACTERS]) + "…" * cut
