"""Figures for comparing methods."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from elmx._utils.statistics import mean_and_margin
from elmx.plot._axes import BLUE, GREY, ORANGE, literal, plain_axes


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
    ax, names = plain_axes(ax), list(scores)
    runs = [np.asarray(scores[name], dtype=float) for name in names]
    if len({len(values) for values in runs}) != 1:
        raise ValueError("Paired runs need the same number of scores for every method.")
    ax.plot(np.array(runs), color=GREY, linewidth=0.7, marker=".", markersize=3)
    ax.plot(_means(scores)[0], color=BLUE, linewidth=2, marker="o")
    ax.set_xticks(range(len(names)), literal(names), rotation=25, ha="right")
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
    ax, names = plain_axes(ax), list(scores)
    means, margins = _means(scores)
    ax.errorbar(means, range(len(names)), xerr=margins, fmt="o", color=BLUE, label="measured")
    if published:
        theirs = [published.get(name, np.nan) for name in names]
        ax.plot(theirs, range(len(names)), "x", color=ORANGE, label="published")
    ax.set_yticks(range(len(names)), literal(names))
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
    ax, sizes = plain_axes(ax), sorted(scores)
    means, margins = _means({size: scores[size] for size in sizes})
    ax.errorbar(sizes, means, yerr=margins, fmt="o-", color=BLUE, capsize=3)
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
    ax, lines = plain_axes(ax), []
    for history in histories.values():
        lines += ax.plot(history["best"])
        ax.plot(history["mean"], linestyle=":", color=lines[-1].get_color())
    ax.set(xlabel="iteration", ylabel="fitness")
    ax.locator_params(axis="x", integer=True)
    ax.legend(lines, literal(histories), frameon=False)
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
    ax, grid = plain_axes(ax), np.linspace(x.min(), x.max(), 400)[:, None]
    ax.scatter(x, y, s=2, color=GREY, alpha=0.5, linewidths=0)
    lines = [ax.plot(grid, model.predict(grid))[0] for model in models.values()]
    ax.legend(lines, literal(models), fontsize="small")
    return ax
