"""The result of AutoELM's `terms`."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from elmx._auto.review.profiles import Profiles
from elmx._typing import Floats
from elmx.preprocessing import TableEncoder
from elmx.preprocessing._cells.times import MICROSECONDS_PER_DAY
from elmx.preprocessing._column_encoders import CategoricalEncoder
from elmx.preprocessing._typed_columns import column_encoders, column_names

# Dates that span this many days are shown day by day.
_DAY_RANGE = (60, 40_000)


@dataclass(frozen=True, eq=False)
class Term:
    """One column's curve or table. Its mean over the training rows is about 0.

    Attributes
    ----------
    name : str
    values : ndarray of shape (n_values,)
        Rising numbers or dates, or the names of the categories. Empty for free text.
    scores : ndarray of shape (n_values,) or (n_values, n_outputs)
        What each value adds to the score.
    other : float or ndarray of shape (n_outputs,)
        What a blank number adds, or a category that is not among the `values`.
    """

    name: str
    values: NDArray[Any]
    scores: Floats
    other: Any


@dataclass(frozen=True, eq=False)
class Terms(Mapping[str, Term]):
    """The `Term` of each column that an AutoELM without interactions reads, by the column's name.

    Attributes
    ----------
    intercept : float or ndarray of shape (n_outputs,)
    link : {"identity", "log", "logit", "softmax"}
        The intercept and the terms add up to the prediction, to its logarithm, to the log odds of
        the second class, or to scores whose softmax gives the probabilities. `predict` then
        raises a negative sum to 0, if the target was never negative.
    """

    intercept: Any
    link: str
    _terms: dict[str, Term]
    _of_rows: Callable[[Any], Floats]

    def __getitem__(self, name: str) -> Term:
        return self._terms[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._terms)

    def __len__(self) -> int:
        return len(self._terms)

    def __repr__(self) -> str:
        return f"Terms({list(self)}, intercept={self.intercept}, link={self.link!r})"

    def of_rows(self, X: Any) -> Floats:
        """What each cell of X adds to its row's score.

        Parameters
        ----------
        X : data frame, array-like or list of dicts of shape (n_rows, n_features)

        Returns
        -------
        ndarray of shape (n_rows, n_features) or (n_rows, n_features, n_outputs)
        """
        return self._of_rows(X)


def outputs_last(scores: Floats) -> Any:
    """From the engine's shape. A single output has no axis."""
    return scores[0] if len(scores) == 1 else np.moveaxis(scores, 0, -1)


def as_dates(days: Floats) -> NDArray[Any]:
    return np.round(days * MICROSECONDS_PER_DAY).astype("M8[us]")


def _whole_days(knots: Floats, is_exact: bool) -> Floats:
    """Every day, or else some on one weekday. A plain sample would mix the weekdays up."""
    if not len(knots) or not _DAY_RANGE[0] <= np.ptp(knots) <= _DAY_RANGE[1]:
        return knots
    first = np.ceil(knots[0])
    return np.arange(first, knots[-1]) if is_exact else np.unique(first + (knots - first) // 7 * 7)


def column_term(
    profiles: Profiles, encoder: TableEncoder, column: int, most_categories: int | None = None
) -> Term:
    """With `most_categories`, only so many of those that are common enough for the background."""
    name, own = column_names(encoder)[column], column_encoders(encoder)[column]
    sources = profiles.sources
    if column in sources.words:
        none = np.empty((len(profiles.ensemble.scale), 0))
        return Term(name, np.empty(0, object), outputs_last(none), outputs_last(none.sum(axis=1)))
    if isinstance(own, CategoricalEncoder):
        labels = list(dict.fromkeys([*own.levels, *own.categories]))
        if most_categories is not None and len(labels) > most_categories:
            common = profiles.background.rows.codes[sources.codes == column]
            counts = np.bincount(common[common >= 0], minlength=len(own.categories))
            labels = [own.categories[code] for code in np.argsort(-counts)[:most_categories]]
        codes = np.array([*(own.matcher.exact.get(label, -1) for label in labels), -1], np.int32)
        scores = profiles.of_values(column, own.ranks([*labels, None], codes), codes)
        values = np.array(labels, object)
    else:
        values = profiles.knots(column)
        if own.kind == "date":
            values = _whole_days(values, profiles.is_additive)
        scores = profiles.of_values(column, np.append(values, np.nan), None)
        values = as_dates(values) if own.kind == "date" else values
    return Term(name, values, outputs_last(scores[:, :-1]), outputs_last(scores[:, -1]))
