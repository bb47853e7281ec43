"""The figure of one column's term."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes

from elmx._typing import Floats
from elmx._utils.text import quoted
from elmx.estimators.auto.terms import Term
from elmx.plot._axes import BLUE, GREY, ORANGE, label_dates, plain_axes, position, short

_MOST_CATEGORIES = 20


def _bars(ax: Axes, labels: np.ndarray, scores: Floats) -> None:
    """In their own order. Of many categories, those of the largest effects, by size."""
    shown = np.arange(len(scores))
    if len(shown) > _MOST_CATEGORIES:
        shown = np.argsort(-np.abs(scores), kind="stable")[:_MOST_CATEGORIES]
        shown = shown[np.argsort(-scores[shown], kind="stable")]
    ax.barh(range(len(shown)), scores[shown], color=np.where(scores[shown] > 0, ORANGE, BLUE))
    ax.set_yticks(range(len(shown)), [short(label or "(blank)", 20) for label in labels[shown]])
    ax.set_ylim(len(shown) - 0.4, -0.6)
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.locator_params(axis="x", nbins=5)


def term(own: Term, *, output: int = -1, ax: Axes | None = None) -> Axes:
    """A curve for a number or a date, and bars for categories.

    Parameters
    ----------
    own : elmx.Term
        One of a model's `terms`.
    output : int, default=-1
        The position of a class or an output. By default the last.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from elmx import AutoELMRegressor, plot
    >>> from sklearn.datasets import make_friedman1
    >>> model = AutoELMRegressor(effort="fast", interaction_cst="no_interactions")
    >>> ax = plot.term(model.fit(*make_friedman1()).terms()["x3"])
    """
    if not len(own.values):
        raise ValueError(f"Column {quoted(own.name)} has no values to draw, as it is free text.")
    scores = own.scores.reshape(len(own.values), -1)
    scores, ax = scores[:, position("output", output, scores.shape[1])], plain_axes(ax)
    if own.values.dtype == object:
        _bars(ax, own.values, scores)
        ax.set(xlabel="effect", ylabel=short(own.name, 40))
        return ax
    ax.plot(own.values, scores, "o-" if len(scores) < 15 else "-", color=BLUE, markersize=4)
    ax.axhline(0, color=GREY, linewidth=0.8, zorder=0)
    if own.values.dtype.kind == "M":
        label_dates(ax)
    else:
        ax.locator_params(axis="x", nbins=5)
    ax.set(xlabel=short(own.name, 40), ylabel="effect")
    return ax
