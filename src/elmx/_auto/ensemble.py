"""A fitted ensemble, and prediction from it. Predictions have shape (outputs, rows)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from elmx._auto.columns import Columns
from elmx._auto.features import DenseFeatures
from elmx._auto.grid import QuantileGrid
from elmx._auto.losses import Loss
from elmx._auto.members import Member
from elmx._typing import Float32Array, Floats


@dataclass(frozen=True)
class FoldModel:
    """One fold's encoding of the table, and its members, whose weights they hold themselves."""

    features: DenseFeatures
    grid: QuantileGrid
    members: tuple[Member, ...]

    def binned(self, columns: Columns) -> Float32Array:
        return self.grid.transform(self.features.transform(columns))


@dataclass(frozen=True)
class Ensemble:
    """The score is `intercept` plus those of all the members of all the folds.

    The prediction is ``inverse_link(score) · scale + center``.
    """

    loss: Loss
    folds: tuple[FoldModel, ...]
    intercept: Floats
    center: Floats
    scale: Floats

    def binned(self, columns: Columns) -> list[Float32Array]:
        return [fold.binned(columns) for fold in self.folds]

    def scores(self, binned: list[Float32Array]) -> Floats:
        total = self.intercept[:, None].repeat(binned[0].shape[1], axis=1)
        for fold, X_binned in zip(self.folds, binned, strict=True):
            for member in fold.members:
                total += member.scores(X_binned)
        return total

    def from_scores(self, scores: np.ndarray) -> Floats:
        return (
            self.loss.inverse_link(np.asarray(scores, np.float64)) * self.scale[:, None]
            + self.center[:, None]
        )

    def standardised(self, y: np.ndarray) -> Floats:
        """Targets as the loss takes them beside the scores."""
        y = ((y - self.center[:, None]) / self.scale[:, None]).clip(-1e12, 1e12)
        return np.where(y > 0, np.maximum(y, 1e-20), y) if self.loss.link == "log" else y

    def predict(self, columns: Columns) -> Floats:
        return self.from_scores(self.scores(self.binned(columns)))
