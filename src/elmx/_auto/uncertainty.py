"""Class probabilities and prediction intervals, both learned from held-out outputs."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from elmx._typing import Floats

_LOG_FLOOR = 1e-3
_MOST_CALIBRATION_VALUES = 200_000
# Residual sizes are averaged in bands of the prediction, too large for one row to sway.
_BAND_ROWS = 150
_MOST_BANDS = 10


@dataclass(frozen=True)
class Calibration:
    """``softmax(linear · s + logarithmic · log s)`` of the classes' outputs s.

    Logistic members give probabilities already, which the second term keeps. Least-squares
    outputs need the first. Neither changes which class is largest.
    """

    linear: float
    logarithmic: float

    def __call__(self, outputs: Floats) -> Floats:
        return softmax(self.linear * outputs + self.logarithmic * _logarithm(outputs), axis=1)


def _logarithm(outputs: Floats) -> Floats:
    return np.log(np.maximum(outputs, 0) + _LOG_FLOOR)


def fit_calibration(outputs: Floats, one_hot: Floats, weights: Floats) -> Calibration:
    n_classes = outputs.shape[1]
    rows = slice(max(1000, _MOST_CALIBRATION_VALUES // n_classes))
    outputs, one_hot, weights = outputs[rows], one_hot[rows], weights[rows] / weights[rows].sum()
    # As in Platt scaling, one imagined mistake keeps a flawless record from giving certainty.
    truth = (len(outputs) * one_hot + 1 / n_classes) / (len(outputs) + 1) * weights[:, None]
    terms = np.array([outputs, _logarithm(outputs)])

    def loss_and_gradient(factors: Floats) -> tuple[float, Floats]:
        logs = log_softmax(np.tensordot(factors, terms, 1), axis=1)
        surplus = np.exp(logs) * weights[:, None] - truth
        return -float(np.vdot(truth, logs)), np.tensordot(terms, surplus, 2)

    bounds = [(0.01, 100), (0, 10)]
    best = minimize(loss_and_gradient, [1.0, 1.0], jac=True, bounds=bounds, tol=1e-5).x
    return Calibration(float(best[0]), float(best[1]))


@dataclass(frozen=True)
class Residuals:
    """How far each output errs on the held-out rows. Every array has a column per output.

    Residuals are measured in units of their typical size, which is `scales` where the prediction
    is `levels`. `sizes` holds them in order, and `coverages` the share of rows up to each.
    """

    levels: Floats
    scales: Floats
    sizes: Floats
    coverages: Floats

    def quantiles(self, coverage: float) -> Floats:
        reached = self.coverages >= coverage - 1e-12
        if not reached[-1].all():
            raise ValueError(
                f"The {len(self.sizes)} held-out rows support a coverage of at most "
                f"{self.coverages[-1].min():.6g}; got {coverage!r}. Fit on more rows."
            )
        return self.sizes[reached.argmax(axis=0), np.arange(self.sizes.shape[1])]

    def intervals(self, outputs: Floats, quantiles: Floats) -> Floats:
        reach = quantiles * _typical_sizes(outputs, self.levels, self.scales)
        return np.stack([outputs - reach, outputs + reach], axis=-1)


def _typical_sizes(outputs: Floats, levels: Floats, scales: Floats) -> Floats:
    columns = zip(outputs.T, levels.T, scales.T, strict=True)
    return np.column_stack([np.interp(*column) for column in columns])


def fit_residuals(outputs: Floats, targets: Floats, weights: Floats) -> Residuals:
    sizes = np.abs(outputs - targets)
    n_bands = min(max(len(outputs) // _BAND_ROWS, 1), _MOST_BANDS)
    bands = np.array_split(np.argsort(outputs, axis=0), n_bands)
    levels, scales = (
        np.array([np.take_along_axis(values, band, axis=0).mean(axis=0) for band in bands])
        for values in (outputs, sizes)
    )
    # No band is trusted to be free of error.
    scales += 0.1 * scales.mean(axis=0) + np.finfo(np.float64).tiny
    sizes /= _typical_sizes(outputs, levels, scales)
    order = np.argsort(sizes, axis=0)
    # The new row counts as one more, which may be the worst of all.
    coverages = np.cumsum(weights[order], axis=0) / (weights.sum() + weights.mean())
    return Residuals(levels, scales, np.take_along_axis(sizes, order, axis=0), coverages)
