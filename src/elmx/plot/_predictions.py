"""Figures of whether a model's probabilities and intervals hold on some rows."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike
from sklearn.calibration import calibration_curve
from sklearn.utils import check_array, check_consistent_length, column_or_1d

from elmx._typing import Floats
from elmx._utils.text import quoted
from elmx._utils.validation import check_count
from elmx.plot._axes import BLUE, GREY, ORANGE, plain_axes, position, short

_MOST_CURVES = 6
_MOST_ROWS = 500


def calibration(
    model: Any, X: Any, y: ArrayLike, *, n_bins: int = 10, ax: Axes | None = None
) -> Axes:
    """How often a class occurs, against its predicted probability. The diagonal is ideal.

    Two classes give one curve, for the second. Up to six give one each, and more give one for each
    row's likeliest class.

    Parameters
    ----------
    model : fitted classifier with `predict_proba`
    X : data frame or array-like of shape (n_rows, n_features)
        Rows that the model was not fitted on.
    y : array-like of shape (n_rows,)
    n_bins : int, default=10
        The points on a curve. Each stands for equally many rows.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from elmx import AutoELMClassifier, plot
    >>> from sklearn.datasets import make_classification
    >>> X, y = make_classification(400)
    >>> model = AutoELMClassifier(effort="fast").fit(X[:200], y[:200])
    >>> ax = plot.calibration(model, X[200:], y[200:])
    """
    check_count("n_bins", n_bins)
    proba, labels, names = model.predict_proba(X), column_or_1d(y), list(model.classes_)
    check_consistent_length(proba, labels)
    occurs = labels.astype(object)[:, None] == model.classes_.astype(object)
    if len(unknown := labels[~occurs.any(axis=1)]):
        raise ValueError(f"y holds {quoted(str(unknown[0]))}, which is not a class of the model.")
    if len(names) > _MOST_CURVES:
        occurs = np.take_along_axis(occurs, proba.argmax(axis=1, keepdims=True), axis=1)
        proba, names = proba.max(axis=1, keepdims=True), ["likeliest class"]
    ax, lines, first = plain_axes(ax), [], int(len(names) == 2)
    for events, predicted in zip(occurs.T[first:], proba.T[first:], strict=True):
        shares, means = calibration_curve(events, predicted, n_bins=n_bins, strategy="quantile")
        lines += ax.plot(means, shares, "o-", markersize=4)
    ax.axline((0, 0), slope=1, color=GREY, linestyle="--", zorder=0)
    ax.set(xlabel="predicted probability", ylabel="share of the rows")
    ax.legend(lines, map(short, names[first:]), frameon=False)
    return ax


def _targets_like(predictions: Floats, y: Any) -> Floats:
    y = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
    if len(y) != len(predictions) or y.size != predictions.size:
        raise ValueError(f"y has shape {y.shape}, but the predictions {predictions.shape}.")
    return y.reshape(predictions.shape)


def residuals(model: Any, X: Any, y: Any, *, output: int = -1, ax: Axes | None = None) -> Axes:
    """Each target less its prediction, against the prediction. A line follows their mean.

    Of more than 500 rows, 500 evenly spaced ones are drawn. The line has them all.

    Parameters
    ----------
    model : fitted regressor
    X : data frame or array-like of shape (n_rows, n_features)
    y : array-like of shape (n_rows,) or (n_rows, n_outputs)
    output : int, default=-1
        The position of an output. By default the last.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from elmx import AutoELMRegressor, plot
    >>> from sklearn.datasets import make_friedman1
    >>> X, y = make_friedman1(400, noise=1)
    >>> ax = plot.residuals(AutoELMRegressor(effort="fast").fit(X[:300], y[:300]), X[300:], y[300:])
    """
    predictions = model.predict(X)
    predictions = predictions.reshape(len(predictions), -1)
    output = position("output", output, predictions.shape[1])
    predicted, n = predictions[:, output], len(predictions)
    errors, order = _targets_like(predictions, y)[:, output] - predicted, np.argsort(predicted)
    rows, ax = order[np.linspace(0, n - 1, min(n, _MOST_ROWS)).astype(np.intp)], plain_axes(ax)
    ax.scatter(predicted[rows], errors[rows], s=12, color=BLUE, alpha=0.5, linewidths=0)
    bands = np.array_split(order, min(n // 20 + 1, 10))
    means = [[values[band].mean() for band in bands] for values in (predicted, errors)]
    ax.plot(*means, "o-", color=ORANGE, markersize=4, label="mean")
    ax.axhline(0, color=GREY, linewidth=0.8, zorder=0)
    ax.set(xlabel="prediction", ylabel="target less prediction")
    ax.locator_params(axis="x", nbins=5)
    ax.legend(frameon=False)
    return ax


def intervals(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    coverage: float = 0.9,
    output: int = -1,
    ax: Axes | None = None,
) -> Axes:
    """The predictions in rising order, each with its interval and, if given, its target.

    Of more than 500 rows, 500 evenly spaced ones are drawn. The title counts them all.

    Parameters
    ----------
    model : fitted AutoELMRegressor
    X : data frame or array-like of shape (n_rows, n_features)
    y : array-like of shape (n_rows,) or (n_rows, n_outputs), optional
    coverage : float, default=0.9
    output : int, default=-1
        The position of an output. By default the last.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from elmx import AutoELMRegressor, plot
    >>> from sklearn.datasets import make_friedman1
    >>> X, y = make_friedman1(400, noise=1)
    >>> model = AutoELMRegressor(effort="fast").fit(X[:300], y[:300])
    >>> ax = plot.intervals(model, X[300:], y[300:])
    """
    bounds = model.predict_interval(X, coverage)
    n = len(bounds)
    predictions = model.predict(X).reshape(n, -1)
    output = position("output", output, predictions.shape[1])
    if y is not None:
        y = _targets_like(predictions, y)[:, output]
    (lower, upper), predicted = bounds.reshape(n, -1, 2)[:, output].T, predictions[:, output]
    ranks = np.linspace(0, n - 1, min(n, _MOST_ROWS)).round().astype(np.intp)
    rows, ax = np.argsort(predicted, kind="stable")[ranks], plain_axes(ax)
    label = f"{100 * coverage:g}% interval"
    ax.vlines(ranks, lower[rows], upper[rows], GREY, linewidth=1, label=label)
    ax.plot(ranks, predicted[rows], "." if n < 30 else "-", color=BLUE, label="prediction")
    if y is not None:
        inside = (lower <= y) & (y <= upper)
        for own, color, name in (inside, "#333333", "inside"), (~inside, ORANGE, "outside"):
            x = ranks[own[rows]]
            ax.scatter(x, y[rows[own[rows]]], 6, color, zorder=3, label=f"target {name}")
        ax.set_title(f"{inside.mean():.1%} of {n:,} targets are inside")
    ax.set(xlabel="rows in order of their prediction", ylabel="target")
    ax.locator_params(axis="x", integer=True)
    ax.legend(frameon=False, loc="upper left")
    return ax
