"""Linear discriminant analysis, as one more way to the linear member's weights.

It takes the classes for normal clouds of one shape. Where they are, and each has few rows, it
needs far fewer of them than the log loss does. And it is a single solve, however many they are.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from elmx._auto import tuning
from elmx._auto.data.folds import FINAL, TRAIN
from elmx._auto.members.chooser import Chooser
from elmx._auto.members.learner import Fit, Pilot, TrainingSet
from elmx._auto.members.linear import LinearMember
from elmx._auto.members.linear_fit import linear_view
from elmx._typing import Float32Array, Floats
from elmx._utils.parallel import Workers


class _Clouds:
    """The classes' means, and the spread about them, in the first `n_rows` rows."""

    def __init__(self, inputs: Float32Array, data: TrainingSet, n_rows: int) -> None:
        inputs, y, weights = inputs[:, :n_rows], data.y[:, :n_rows], data.weights[:n_rows]
        self._masses = (y @ weights).astype(np.float64)
        self._means = (y * weights) @ inputs.T / (self._masses[:, None] + 1e-30)
        deviations = inputs - self._means.T.astype(np.float32)[:, y.argmax(axis=0)]
        deviations *= np.sqrt(weights / weights.sum())
        self._directions = None
        if len(inputs) <= tuning.WHITENED_FEATURES:
            covariance = (deviations @ deviations.T).astype(np.float64)
            variances, self._directions = np.linalg.eigh(covariance)
            self._means = self._means @ self._directions
        else:
            variances = np.einsum("jn,jn->j", deviations, deviations, dtype=np.float64)
        self._variances = np.maximum(variances, 0)

    def coef(self, shrinkage: float, baseline: Floats) -> Floats:
        """Of shape (1 + features, classes). `shrinkage` moves the spread towards a sphere."""
        variances = self._variances + shrinkage * self._variances.mean() + 1e-9
        # Each mean is shrunk by its own noise, against the spread between the means.
        noise = variances / (self._masses[:, None] + 1e-9)
        seen = self._masses > 0
        between = np.maximum((np.square(self._means) - noise)[seen].mean(axis=0), 0)
        between += 0.1 * between.mean()
        means = self._means * between / (between + noise)
        slopes = means / variances
        intercepts = baseline - 0.5 * (slopes * means).sum(axis=1)
        if self._directions is not None:
            slopes = slopes @ self._directions.T
        return np.vstack([intercepts, slopes.T])


def _fit_fold(data: TrainingSet, workers: Workers) -> tuple[Fit, float]:
    """The fit, and its held-out loss."""
    workers.check_time()
    view, fold = linear_view(data), data.fold
    inputs, chooser = view(data.X_binned), Chooser[float](data)
    clouds = _Clouds(inputs, data, fold.n_train)
    for shrinkage in tuning.DISCRIMINANT_SHRINKAGES:
        coef = clouds.coef(shrinkage, data.baselines[TRAIN]).astype(np.float32)
        chooser.offer(shrinkage, coef[1:].T @ inputs[:, fold.held_out] + coef[0, :, None])
    final = _Clouds(inputs, data, fold.n_final).coef(chooser.best, data.baselines[FINAL])
    member = LinearMember(view, np.ascontiguousarray(final))
    return Fit((member,), chooser.held_out), min(chooser.losses)


@dataclass
class DiscriminantLearner:
    """For three classes or more. After its fit, `loss` is the first fold's held-out loss."""

    folds: list[TrainingSet]
    loss: float = np.inf

    def fit(self, pilots: list[Pilot], workers: Workers) -> list[Fit]:
        fits, losses = zip(
            *workers.run(lambda data: _fit_fold(data, workers), self.folds), strict=True
        )
        self.loss = losses[0]
        return list(fits)
