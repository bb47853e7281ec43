"""Figures for comparing methods. They need matplotlib: install the ``plot`` extra.

Each function draws on `ax`, or on a new figure, and returns the axes. `scores` maps each
method to its score in every run, as a dict or as a frame with one column per method.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from elmx._utils.statistics import mean_and_margin

try:
    from matplotlib.axes import Axes
except ImportError as error:
    raise ImportError("elmx.plot needs matplotlib. Install elmx with its 'plot' extra.") from error

__all__ = ["convergence", "ensemble_size", "fitted_curves", "mean_scores", "paired_runs"]

_BLUE, _GREY, _ORANGE = "#1f6fb2", "#b0b7bf", "#d9730d"


def _axes(ax: Axes | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _literal(names: Iterable[Any]) -> list[str]:
    """Names as plain text: matplotlib reads dollar signs as mathematics."""
    return [str(name).replace("$", r"\$") for name in names]


def _means(scores: Mapping[Any, ArrayLike]) -> np.ndarray:
    return np.transpose([mean_and_margin(scores[name]) for name in scores]).reshape(2, -1)


def paired_runs(scores: Mapping[str, ArrayLike], *, ax: Axes | None = None) -> Axes:
    """One grey line per run across the methods, and their means in colour.

    Parameters
    ----------
    scores : dict of str to array-like of shape (n_runs,), or frame
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from elmx import plot
    >>> ax = plot.paired_runs({"ELM": [0.81, 0.84], "RVFL": [0.83, 0.85]})
    """
    ax, names = _axes(ax), list(scores)
    runs = [np.asarray(scores[name], dtype=float) for name in names]
    if len({len(values) for values in runs}) != 1:
        raise ValueError("Paired runs need the same number of scores for every method.")
    ax.plot(np.array(runs), color=_GREY, linewidth=0.7, marker=".", markersize=3)
    ax.plot(_means(scores)[0], color=_BLUE, linewidth=2, marker="o")
    ax.set_xticks(range(len(names)), _literal(names), rotation=25, ha="right")
    return ax


def mean_scores(
    scores: Mapping[str, ArrayLike],
    *,
    published: Mapping[str, float] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Each method's mean with its 95% t interval, and a cross at any `published` value.

    Parameters
    ----------
    scores : dict of str to array-like of shape (n_runs,), or frame
    published : dict of str to float, optional
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from elmx import plot
    >>> ax = plot.mean_scores({"ELM": [0.81, 0.84, 0.8]}, published={"ELM": 0.82})
    """
    ax, names = _axes(ax), list(scores)
    means, margins = _means(scores)
    ax.errorbar(means, range(len(names)), xerr=margins, fmt="o", color=_BLUE, label="measured")
    if published:
        theirs = [published.get(name, np.nan) for name in names]
        ax.plot(theirs, range(len(names)), "x", color=_ORANGE, label="published")
    ax.set_yticks(range(len(names)), _literal(names))
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.grid(axis="y", color="#eeeeee")
    return ax


def ensemble_size(scores: Mapping[int, ArrayLike], *, ax: Axes | None = None) -> Axes:
    """The mean score and its 95% t interval against the number of members.

    Parameters
    ----------
    scores : dict of int to array-like of shape (n_runs,)
        The scores at each number of members.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from elmx import plot
    >>> ax = plot.ensemble_size({1: [0.7, 0.74], 10: [0.8, 0.82]})
    """
    ax, sizes = _axes(ax), sorted(scores)
    means, margins = _means({size: scores[size] for size in sizes})
    ax.errorbar(sizes, means, yerr=margins, fmt="o-", color=_BLUE, capsize=3)
    ax.set(xticks=sizes, xlabel="members")
    return ax


def convergence(
    histories: Mapping[str, Mapping[str, ArrayLike]], *, ax: Axes | None = None
) -> Axes:
    """The best (solid) and mean (dotted) fitness by iteration, from each search's `history_`.

    Parameters
    ----------
    histories : dict of str to dict
        For each label, ``"best"`` and ``"mean"``, each of shape (n_iter + 1,).
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from elmx import plot
    >>> ax = plot.convergence({"LEA": {"best": [0.5, 0.4, 0.4], "mean": [0.9, 0.7, 0.6]}})
    """
    ax, lines = _axes(ax), []
    for history in histories.values():
        lines += ax.plot(history["best"])
        ax.plot(history["mean"], linestyle=":", color=lines[-1].get_color())
    ax.set(xlabel="iteration", ylabel="fitness")
    ax.locator_params(axis="x", integer=True)
    ax.legend(lines, _literal(histories), frameon=False)
    return ax


def fitted_curves(
    models: Mapping[str, Any], X: ArrayLike, y: ArrayLike, *, ax: Axes | None = None
) -> Axes:
    """The points of a table with one feature, and the curve that each fitted model draws.

    Parameters
    ----------
    models : dict of str to fitted regressor
    X : array-like of shape (n_rows, 1)
    y : array-like of shape (n_rows,)
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from elmx import ELMRegressor, plot
    >>> X, y = [[0], [1], [2], [3]], [0, 1, 4, 9]
    >>> ax = plot.fitted_curves({"ELM": ELMRegressor().fit(X, y)}, X, y)
    """
    x = np.asarray(X, dtype=float)
    if x.size != len(x):
        raise ValueError(f"X must have one feature; got shape {x.shape}.")
    ax, grid = _axes(ax), np.linspace(x.min(), x.max(), 400)[:, None]
    ax.scatter(x, y, s=2, color=_GREY, alpha=0.5, linewidths=0)
    lines = [ax.plot(grid, model.predict(grid))[0] for model in models.values()]
    ax.legend(lines, _literal(models), fontsize="small")
    return ax
