"""What rows with known targets show of a model: its scores, and where it does worst."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from elmx._auto.data.columns import Columns
from elmx._auto.review.scores import Score, class_scores, probabilities, target_scores
from elmx._auto.review.segments import Segments, values_by_column
from elmx._typing import Floats
from elmx._utils.text import number
from elmx.estimators.auto.targets import Settled
from elmx.estimators.auto.terms import as_dates
from elmx.preprocessing._typed_columns import column_encoders

_FEWEST_ROWS = 20
_N_WORST = 8


@dataclass(frozen=True)
class WorstSegment:
    """`ratio` is its error over that of all the rows."""

    column: str
    values: str
    n_rows: int
    error: float
    ratio: float


def _described(estimator: Any, segments: Segments, index: int) -> str:
    """Which cells are in this segment."""
    marks, encoder = segments.marks, None
    if estimator.encoder_ is not None:
        encoder = column_encoders(estimator.encoder_)[segments.column]
    if segments.is_categorical:
        categories = getattr(encoder, "categories", ())
        return "(the others)" if index == len(marks) else categories[marks[index]] or "(blank)"
    if index > len(marks):
        return "(blank)"
    if levels := getattr(encoder, "levels", ()):
        return ", ".join(np.compress(segments.of(np.arange(len(levels))) == index, levels))
    if getattr(encoder, "kind", "") == "boolean" and len(marks) == 1:
        return "true" if index else "false"
    if getattr(encoder, "kind", "") == "date":
        ends = [str(day) for day in as_dates(marks).astype("M8[D]")]
    else:
        ends = list(map(number, marks))
    limits = [f"over {end}" for end in ends[:index][-1:]] + [
        f"up to {end}" for end in ends[index:][:1]
    ]
    sources = estimator._model.sources
    is_length = segments.column not in sources.numbers
    return ", ".join(limits) + (" words and pairs of words" if is_length else "")


class ScoredRows:
    """A row's error is 1 if it is misclassified, or else its absolute error."""

    def __init__(self, estimator: Any, columns: Columns, predictions: Floats, y: Any, weights: Any):
        self._estimator, self._columns, model = estimator, columns, estimator._model
        targets = estimator._checked_targets(y, weights, len(columns), Settled(model.loss))
        self._weights = targets.weights
        self.scores: tuple[Score, ...]
        if targets.classes is None:
            self.error_name = "mean absolute error"
            self._errors = np.abs(targets.y - predictions).mean(axis=0)
            self.scores = target_scores(targets.y, predictions, targets.weights)
        else:
            predicted = model.labels(predictions)
            proba = probabilities(predictions, len(estimator.classes_))
            self.error_name = "share misclassified"
            self._errors = 1.0 * (predicted != targets.classes)
            self.scores = class_scores(targets.classes, predicted, proba, targets.weights)

    def worst_segments(self) -> list[WorstSegment]:
        """One for each column at most, ranked by how surely it is worse than the rest."""
        estimator, errors, weights = self._estimator, self._errors, self._weights
        by_column = values_by_column(self._columns, estimator._model.sources)
        overall, found = np.average(errors, weights=weights), []
        for segments in estimator._model.segments():
            places = segments.of(by_column[segments.column])
            counts = np.bincount(places, weights > 0)
            means = np.bincount(places, weights * errors) / np.bincount(places, weights).clip(
                1e-300
            )
            evidence = (means - overall) * np.sqrt(counts) * (counts >= _FEWEST_ROWS)
            if evidence[worst := int(evidence.argmax())] > 1e-9 * overall:
                name, values = (
                    estimator._names()[segments.column],
                    _described(estimator, segments, worst),
                )
                row = WorstSegment(
                    name, values, int(counts[worst]), means[worst], means[worst] / overall
                )
                found.append((evidence[worst], row))
        return [row for _, row in sorted(found, key=lambda pair: -pair[0])[:_N_WORST]]
