"""Figures of what a model's predictions depend on."""

from __future__ import annotations

from datetime import date
from numbers import Real
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from sklearn.utils.validation import check_is_fitted

from elmx._typing import Floats, Indices
from elmx._utils.text import quoted
from elmx._utils.validation import check_count
from elmx.estimators.auto.explanation import Explanation
from elmx.plot._axes import BLUE, GREY, ORANGE, label_dates, plain_axes, position, short
from elmx.preprocessing._cells.labels import label_of

_MOST_CATEGORIES = 20


def _largest(sizes: Floats, max_columns: int) -> Indices:
    check_count("max_columns", max_columns)
    return np.argsort(-sizes, kind="stable")[:max_columns]


def _one_output(explained: Explanation, output: int) -> tuple[Floats, Floats, str]:
    """Its values and base values, and a name for it."""
    values = np.atleast_3d(explained.values)
    output = position("output", output, values.shape[2])
    bases = np.reshape(explained.base_values, (len(values), -1))[:, output]
    return values[..., output], bases, f"output {output}" if values.shape[2] > 1 else "prediction"


def _number(value: float, sign: str = "-", digits: int = 3) -> str:
    form = ",.0f" if 10**digits - 1 <= abs(value) < 1e12 else f".{digits}g"
    return f"{value:{sign}{form}}".replace("-", "−")


def _cell(value: Any) -> str:
    if not (label := label_of(value)):
        return "(blank)"
    if isinstance(value, float | np.floating):
        return f"{value:.0f}" if 1e4 <= abs(float(value)) < 1e12 else f"{value:.4g}"
    return short(label, 20)


def importances(source: Any, *, max_columns: int = 15, ax: Axes | None = None) -> Axes:
    """A bar for each of the columns that matter most.

    Parameters
    ----------
    source : fitted AutoELM, or elmx.Explanation
        A model gives its `feature_importances_`. An explanation gives the mean size of its values,
        in the units of the prediction.
    max_columns : int, default=15
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from elmx import AutoELMRegressor, plot
    >>> from sklearn.datasets import make_friedman1
    >>> ax = plot.importances(AutoELMRegressor(effort="fast").fit(*make_friedman1()))
    """
    if is_explanation := isinstance(source, Explanation):
        sizes, names = np.abs(np.atleast_3d(source.values)).mean(axis=(0, 2)), source.feature_names
    else:
        check_is_fitted(source)
        if not hasattr(source, "feature_importances_"):
            raise TypeError(f"{type(source).__name__} has no feature_importances_ to draw.")
        sizes = source.feature_importances_
        names = getattr(source, "feature_names_in_", [f"x{j}" for j in range(len(sizes))])
    shown, ax = _largest(sizes, max_columns), plain_axes(ax)
    ax.barh(range(len(shown)), sizes[shown], color=BLUE)
    ax.set_yticks(range(len(shown)), [short(names[j]) for j in shown])
    ax.set_ylim(len(shown) - 0.4, -0.6)
    ax.set_xlabel("mean size of the effect" if is_explanation else "share of the importance")
    ax.locator_params(axis="x", nbins=4)
    if not is_explanation:
        ax.xaxis.set_major_formatter("{x:.0%}" if sizes.max() > 0.05 else "{x:.1%}")
    return ax


def explanation(
    explained: Explanation,
    row: int = 0,
    *,
    output: int = -1,
    max_columns: int = 10,
    ax: Axes | None = None,
) -> Axes:
    """One row's reasons, as steps from the background's mean prediction down to the row's own.

    Parameters
    ----------
    explained : elmx.Explanation
    row : int, default=0
        A position among the explained rows.
    output : int, default=-1
        The position of a class or an output. By default the last, such as the second of two.
    max_columns : int, default=10
        The other columns share one bar.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from elmx import AutoELMRegressor, plot
    >>> from sklearn.datasets import make_friedman1
    >>> X, y = make_friedman1()
    >>> ax = plot.explanation(AutoELMRegressor(effort="fast").fit(X, y).explain(X[:1]))
    """
    values, bases, name = _one_output(explained, output)
    row = position("row", row, len(values))
    own, base = values[row], bases[row]
    shown = _largest(np.abs(own), max_columns)
    steps = own[shown]
    labels = [
        f"{short(explained.feature_names[j])} = {_cell(explained.data[row, j])}" for j in shown
    ]
    if n_others := len(own) - len(shown):
        steps = np.append(steps, np.delete(own, shown).sum())
        labels.append(f"{n_others:,} other column" + "s" * (n_others > 1))
    ax, edges = plain_axes(ax), base + np.append(0, steps.cumsum())
    ax.use_sticky_edges = False
    ax.barh(range(len(steps)), steps, 0.7, edges[:-1], color=np.where(steps > 0, ORANGE, BLUE))
    for at, (step, right) in enumerate(zip(steps, np.maximum(edges[:-1], edges[1:]), strict=True)):
        ax.annotate(
            _number(step, "+"), (right, at), (4, 0), textcoords="offset points", va="center"
        )
    ax.vlines(edges, np.arange(len(edges)) - 0.65, np.arange(len(edges)) - 0.35, GREY)
    ax.set_yticks(range(len(steps)), labels)
    ax.set(ylim=(len(steps) - 0.3, -0.7), xlabel=name)
    low, high = ax.get_xlim()
    ax.set_xlim(low, high + 0.15 * (high - low))
    ax.locator_params(axis="x", nbins=5)
    ax.set_title(f"From a mean of {_number(base, digits=4)} to {_number(edges[-1], digits=4)}")
    return ax


def _by_category(ax: Axes, cells: Any, values: Floats) -> None:
    """The commonest categories in order of their mean effect, and then the rest."""
    labels = np.array([label_of(cell) for cell in cells], object)
    names, codes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    shown = np.argsort(-counts, kind="stable")[:_MOST_CATEGORIES]
    shown = shown[np.argsort(-(np.bincount(codes, values) / counts)[shown], kind="stable")]
    places = np.full(len(names), len(shown))
    places[shown] = range(len(shown))
    ticks = [_cell(name) for name in names[shown]] + ["(others)"] * (len(shown) < len(names))
    jitter = np.random.default_rng(0).uniform(-0.25, 0.25, len(values))
    ax.scatter(values, places[codes] + jitter, s=12, color=BLUE, alpha=0.6, linewidths=0)
    ax.axvline(0, color=GREY, linewidth=0.8, zorder=0)
    ax.set_yticks(range(len(ticks)), ticks)
    ax.set_ylim(len(ticks) - 0.4, -0.6)
    ax.locator_params(axis="x", nbins=5)


def _along_values(ax: Axes, known: list[Any], values: Floats, blanks: Floats) -> None:
    ax.scatter(np.array(known), values, s=12, color=BLUE, alpha=0.6, linewidths=0)
    ax.axhline(0, color=GREY, linewidth=0.8, zorder=0)
    if isinstance(known[0], date | np.datetime64):
        label_dates(ax)
    if len(blanks):
        edge = ax.get_yaxis_transform()
        ax.plot([0.015] * len(blanks), blanks, "_", color=ORANGE, transform=edge, label="blank")
        ax.legend(frameon=False)


def effect(
    explained: Explanation, column: str | int, *, output: int = -1, ax: Axes | None = None
) -> Axes:
    """A point for each row: its cell in one column, and that column's part in its prediction.

    Where rows with the same cell differ, the column interacts with others.

    Parameters
    ----------
    explained : elmx.Explanation
    column : str or int
        A name or a position. Numbers and dates lie along an axis, and other cells are categories.
    output : int, default=-1
        The position of a class or an output. By default the last, such as the second of two.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from elmx import AutoELMRegressor, plot
    >>> from sklearn.datasets import make_friedman1
    >>> X, y = make_friedman1()
    >>> ax = plot.effect(AutoELMRegressor(effort="fast").fit(X, y).explain(X[:20]), "x3")
    """
    names = explained.feature_names
    if isinstance(column, str) and column not in names:
        raise ValueError(f"The explanation has no column {quoted(column)}.")
    j = names.index(column) if isinstance(column, str) else position("column", column, len(names))
    values, _, name = _one_output(explained, output)
    cells, values, ax = explained.data[:, j], values[:, j], plain_axes(ax)
    is_known = np.array([label_of(cell) != "" for cell in cells])
    known, titles = list(cells[is_known]), (short(names[j], 60), f"effect on {name}")
    if known and (
        all(isinstance(cell, Real) and not isinstance(cell, bool) for cell in known)
        or all(isinstance(cell, date | np.datetime64) for cell in known)
    ):
        _along_values(ax, known, values[is_known], values[~is_known])
        ax.set(xlabel=titles[0], ylabel=titles[1])
    else:
        _by_category(ax, cells, values)
        ax.set(xlabel=titles[1], ylabel=titles[0])
    return ax
