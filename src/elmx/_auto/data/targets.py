"""One fold's targets and weights, in the fold's order of the rows."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from elmx._auto.data.folds import TRAIN, Fold
from elmx._auto.losses import Loss
from elmx._typing import Float32Array, Floats


@dataclass(frozen=True)
class Targets:
    """`y` is standardised, and has shape (outputs, rows). The weights average 1.

    Nothing that a model stores may rest on fewer than `fewest_rows` of the final rows.
    """

    loss: Loss
    fold: Fold
    y: Float32Array
    weights: Float32Array
    fewest_rows: int

    @cached_property
    def baselines(self) -> Floats:
        """The best constant scores of both fits, of shape (2, outputs)."""
        counts = self.fold.n_train, self.fold.n_final
        return np.array([self.loss.baseline(self.y[:, :n], self.weights[:n]) for n in counts])

    def baseline_scores(self) -> Float32Array:
        """Of shape (2, outputs, rows)."""
        return self.baselines[:, :, None].astype(np.float32).repeat(len(self.weights), axis=2)

    def baseline_residuals(self) -> Float32Array:
        """The negative gradient at the training rows' best constant, of shape (outputs, rows)."""
        return -self.loss.gradient(self.y, self.baselines[TRAIN][:, None].astype(np.float32))

    def held_out_loss(self, scores: np.ndarray) -> float:
        rows = self.fold.held_out
        return self.loss.mean(self.y[:, rows], scores, self.weights[rows])

    def derivatives(self, scores: np.ndarray, rows: slice) -> tuple[Float32Array, Float32Array]:
        """`scores` covers all the rows."""
        return self.loss.derivatives(self.y[:, rows], scores[:, rows], self.weights[rows])
