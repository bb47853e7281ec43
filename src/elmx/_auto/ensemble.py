"""The blended members of all the folds. Scores and predictions have shape (outputs, rows)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from elmx._auto.data.columns import Columns, ColumnSources
from elmx._auto.features.binning import QuantileGrid
from elmx._auto.features.dense import DenseFeatures
from elmx._auto.losses import Loss
from elmx._auto.members.base import Member
from elmx._typing import Float32Array, Floats, Indices


@dataclass(frozen=True)
class FoldModel:
    """One fold's encoding of the table, and its members. They hold their weights in the blend."""

    features: DenseFeatures
    grid: QuantileGrid
    members: tuple[Member, ...]

    def binned(self, columns: Columns) -> Float32Array:
        """What the members read, of shape (binned features, rows)."""
        return self.grid.transform(self.features.transform(columns))

    def sources(self, sources: ColumnSources) -> Indices:
        """Each binned feature's column in the user's table, and −1 for one that has several."""
        return self.features.sources(sources)[self.grid.columns]

    def texts_read(self) -> set[int]:
        """Which of the columns of words the members depend on."""
        read = {feature for member in self.members for feature in member.features_read().tolist()}
        return self.features.texts_behind(self.grid.columns[sorted(read)])


@dataclass(frozen=True)
class Ensemble:
    """The score is `intercept` plus those of all the members of all the folds.

    The prediction is ``link.inverse(score) · scale + center``, and at least `floors`.
    """

    loss: Loss
    folds: tuple[FoldModel, ...]
    intercept: Floats
    center: Floats
    scale: Floats
    floors: Floats

    @classmethod
    def for_targets(cls, loss: Loss, y: np.ndarray, weights: Floats, n_fitted: int) -> Ensemble:
        """With no members yet, to standardise targets like the first `n_fitted` of these."""
        center, scale = loss.standardisation(y[:, :n_fitted], weights[:n_fitted])
        # A target that was never negative gets no negative prediction.
        floors = np.where((y >= 0).all(axis=1), 0, -np.inf)
        return cls(loss, (), np.zeros(len(y)), center, scale, floors)

    def binned(self, columns: Columns) -> list[Float32Array]:
        return [fold.binned(columns) for fold in self.folds]

    def scores(self, binned: list[Float32Array]) -> Floats:
        n_rows = binned[0].shape[1]
        total = self.intercept[:, None].repeat(n_rows, axis=1)
        for fold, X_binned in zip(self.folds, binned, strict=True):
            for member in fold.members:
                total += member.scores(X_binned)
        return total

    def link_scores(self, columns: Columns) -> Floats:
        """Scores whose inverse link is the prediction itself, apart from its floor."""
        scores = self.scores(self.binned(columns))
        if self.loss.link.is_exponential:
            return scores + np.log(self.scale)[:, None]
        return scores * self.scale[:, None] + self.center[:, None]

    def from_scores(self, scores: np.ndarray) -> Floats:
        standardised = self.loss.link.inverse(np.asarray(scores, np.float64))
        predictions = standardised * self.scale[:, None] + self.center[:, None]
        return np.maximum(predictions, self.floors[:, None])

    def predict(self, columns: Columns) -> Floats:
        return self.from_scores(self.scores(self.binned(columns)))

    def standardised(self, y: np.ndarray) -> Floats:
        """Targets as the loss takes them beside the scores."""
        return self.loss.link.representable((y - self.center[:, None]) / self.scale[:, None])

    def error(self, y: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> float:
        """The error that users see, for standardised targets."""
        if self.loss.link.is_identity:
            scores = np.maximum(scores, ((self.floors - self.center) / self.scale)[:, None])
        return self.loss.reported_error(y, scores, weights, self.scale)
