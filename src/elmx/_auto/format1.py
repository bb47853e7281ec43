"""Prediction from a model that release 0.1 fitted. Its members blend their outputs, not scores."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from elmx._auto.grid import QuantileGrid
from elmx._auto.intervals import refuse_coverage, typical_sizes
from elmx._auto.members import GlobalMember
from elmx._typing import Floats, Indices, Int32Array

LOG_FLOOR = 1e-3


@dataclass(frozen=True)
class Format1Member(GlobalMember):
    alpha: float
    logistic: bool


@dataclass(frozen=True)
class Format1Grid:
    """`knots` has a row for each column, which its last knot fills out."""

    columns: Indices
    knots: Floats
    n_knots: Int32Array

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "current"}

    @cached_property
    def current(self) -> QuantileGrid:
        used = np.arange(self.knots.shape[1]) < self.n_knots[:, None]
        return QuantileGrid(self.columns, self.knots[used], self.n_knots)


@dataclass(frozen=True)
class Format1Ensemble:
    grid: Format1Grid
    members: tuple[Format1Member, ...]
    shares: Floats
    center: Floats
    scale: Floats

    def predict(self, encoded: Floats) -> Floats:
        """Of shape (outputs, rows), for the rows that `TableEncoder.transform` gives."""
        X_binned, total = (
            self.grid.current.transform(encoded.T),
            np.zeros((len(self.center), len(encoded))),
        )
        for member, share in zip(self.members, self.shares, strict=True):
            scores = member.scores(X_binned)
            total += share * (expit(scores) if member.logistic else scores)
        return total * self.scale[:, None] + self.center[:, None]


@dataclass(frozen=True)
class Format1Calibration:
    linear: float
    logarithmic: float

    def __call__(self, outputs: Floats) -> Floats:
        logarithms = np.log(np.maximum(outputs, 0) + LOG_FLOOR)
        return softmax(self.linear * outputs + self.logarithmic * logarithms, axis=0)


@dataclass(frozen=True)
class Format1Residuals:
    """Symmetric intervals: `sizes` in order, and the share of the rows up to each."""

    levels: Floats
    scales: Floats
    sizes: Floats
    coverages: Floats

    def bounds(self, predictions: Floats, coverage: float) -> Floats:
        refuse_coverage(coverage, self.coverages[-1].min(), len(self.sizes))
        reached = (self.coverages >= coverage - 1e-12).argmax(axis=0)
        reach = (
            self.sizes[reached, np.arange(len(predictions))]
            * typical_sizes(predictions, self.levels, self.scales).T
        )
        return np.stack([predictions.T - reach, predictions.T + reach], axis=-1)


@dataclass(frozen=True)
class Format1Model:
    """A classifier has a `calibration`, and a regressor has `residuals`."""

    ensemble: Format1Ensemble
    calibration: Format1Calibration | None
    residuals: Format1Residuals | None
