"""Conformal prediction intervals.

A model of the residuals' size makes them wider where the errors are larger, by the prediction
and by any column. Each end takes its own quantile of the scaled residuals, so they are lopsided
where the errors are.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from elmx._auto.members.base import Member
from elmx._typing import Float32Array, Floats


def by_band(predictions: Floats, levels: Floats, values: Floats) -> Floats:
    """Of shape (outputs, rows), from `levels` and `values` of shape (bands, outputs)."""
    by_output = zip(predictions, levels.T, values.T, strict=True)
    return np.array([np.interp(*output) for output in by_output])


def residuals_of(y: Floats, predictions: Floats, log_offsets: Floats | None) -> Floats:
    """Of shape (outputs, rows). The offsets keep the logarithm of 0 finite."""
    residuals = y - predictions
    if log_offsets is None:
        return residuals
    room = predictions + log_offsets[:, None]
    ratios = (y + log_offsets[:, None]) / room
    return np.where(residuals < 0, room * np.log(ratios), residuals)


def moved(predictions: Floats, residuals: Floats, log_offsets: Floats | None) -> Floats:
    """The targets that have these residuals, of shape (rows, outputs, levels)."""
    starts = predictions.T[..., None]
    if log_offsets is None:
        return starts + residuals
    room = starts + log_offsets[:, None]
    return starts + room * np.expm1(residuals.clip(max=0) / room) + residuals.clip(0)


@dataclass(frozen=True)
class Intervals:
    """The arrays have a column for each output.

    A residual's typical size is `scales` where the prediction is `levels`, times the exponential
    of `scale_model`'s score on the first fold's bins. In those units, the share `below` of the
    `n_rows` held-out residuals is at most `residuals`, and the share `above` is at least that.
    They support a coverage up to `most_coverage`. No bound is under `floors`. The prediction is
    about the quantile `anchor` of the target, so an interval that should hold it is made to.
    Where the prediction is `levels`, the share `zero_shares` of the targets lie on a floor of 0.
    With `log_offsets`, a shortfall is measured by its ratio, so that low bounds near 0 gently.
    """

    levels: Floats
    scales: Floats
    scale_model: Member | None
    residuals: Floats
    below: Floats
    above: Floats
    floors: Floats
    n_rows: int
    most_coverage: float
    anchor: float | None
    zero_shares: Floats
    log_offsets: Floats | None

    def quantiles(self, levels: Floats) -> Floats:
        """Of shape (outputs, levels): the scaled residuals at these levels."""
        by_output = zip(self.below.T, self.residuals.T, strict=True)
        return np.array([np.interp(levels, *output) for output in by_output])

    def ends(self, coverage: float) -> Floats:
        """Of shape (outputs, 2): the scaled residuals at the two ends."""
        if coverage > self.most_coverage + 1e-12:
            raise ValueError(
                f"The {self.n_rows} held-out rows support a coverage of at most "
                f"{self.most_coverage:.6g}; got {coverage!r}. Fit on more rows."
            )
        level = (1 + coverage) / 2 - 1e-9
        if level > self.below[-1].min():
            # Too few rows to share the misses between two ends.
            return np.abs(self.residuals).max(axis=0)[:, None] * [-1, 1]
        lower = (self.above >= level).sum(axis=0) - 1
        upper = (self.below >= level).argmax(axis=0)
        outputs = np.arange(self.residuals.shape[1])
        ends = self.residuals[[lower, upper], outputs].T
        if self.anchor is not None and abs(self.anchor - 0.5) <= coverage / 2:
            return ends.clip([-np.inf, 0], [0, np.inf])
        return ends

    def bounds(
        self, predictions: Floats, X_binned: Float32Array, levels: Floats, residuals: Floats
    ) -> Floats:
        """Of shape (rows, outputs, levels), from the scaled `residuals` at these levels."""
        sizes = by_band(predictions, self.levels, self.scales)
        if self.scale_model is not None:
            sizes *= np.exp(self.scale_model.scores(X_binned))
        bounds = moved(predictions, sizes.T[..., None] * residuals, self.log_offsets)
        # Scaled residuals know nothing of a mass at 0, and would pass just above it.
        bounds[levels <= by_band(predictions, self.levels, self.zero_shares).T[..., None]] = 0
        return np.maximum(bounds, self.floors[:, None])
