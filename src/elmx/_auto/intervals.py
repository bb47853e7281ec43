"""Conformal prediction intervals, learned from the held-out residuals.

A model of the residuals' size makes them wider where the errors are larger, by the prediction
and by any column. Each end takes its own quantile of the scaled residuals, so they are lopsided
where the errors are.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from elmx._auto.holdout import Fold
from elmx._auto.losses import Tweedie, capped
from elmx._auto.members import GlobalMember, merged
from elmx._auto.staged_ramps import StagedRamps, Stages
from elmx._auto.training import Training
from elmx._auto.training_set import TrainingSet
from elmx._typing import Float32Array, Floats
from elmx._utils.parallel import Workers

# Residual sizes are averaged in bands of the prediction, too large for one row to sway.
_BAND_ROWS = 150
_MOST_BANDS = 10
_FEWEST_MODELLED_ROWS = 200
_MOST_MODELLED_ROWS = 8000
_SIZE_RANGE = (0.05, 8.0)
_STAGES = Stages(rate=0.5, width=6, n_rounds=1, n_rows=2000, patience=3, tol=1e-3, most_blocks=20)
_LEAST_GAIN = 0.01
# So many residuals are kept in each tail, and as many for all those between.
_KEPT_RESIDUALS = 200


@dataclass(frozen=True)
class Intervals:
    """The arrays have a column for each output.

    A residual's typical size is `scales` where the prediction is `levels`, times the exponential
    of `sizer`'s score on the first fold's bins. In those units, the share `below` of the `n_rows`
    held-out residuals is at most `residuals`, and the share `above` is at least that. No bound is
    under `floors`.
    """

    levels: Floats
    scales: Floats
    sizer: GlobalMember | None
    residuals: Floats
    below: Floats
    above: Floats
    floors: Floats
    n_rows: int

    def quantiles(self, coverage: float) -> Floats:
        """Of shape (outputs, 2): the scaled residuals at the two ends."""
        most = self.below[-1].min()
        refuse_coverage(coverage, most, self.n_rows)
        level, outputs = (1 + coverage) / 2 - 1e-9, np.arange(self.residuals.shape[1])
        if level > most:
            # Too few rows to share the misses between two ends.
            return np.abs(self.residuals).max(axis=0)[:, None] * [-1, 1]
        lower, upper = (self.above >= level).sum(axis=0) - 1, (self.below >= level).argmax(axis=0)
        return self.residuals[[lower, upper], outputs].T

    def bounds(self, predictions: Floats, X_binned: Float32Array, quantiles: Floats) -> Floats:
        """Of shape (rows, outputs, 2), for predictions of shape (outputs, rows)."""
        sizes = typical_sizes(predictions, self.levels, self.scales)
        if self.sizer is not None:
            sizes *= np.exp(self.sizer.scores(X_binned))
        return np.maximum(
            predictions.T[..., None] + sizes.T[..., None] * quantiles, self.floors[:, None]
        )


def refuse_coverage(coverage: float, most: float, n_rows: int) -> None:
    if coverage > most + 1e-12:
        raise ValueError(
            f"The {n_rows} held-out rows support a coverage of at most {most:.6g}; "
            f"got {coverage!r}. Fit on more rows."
        )


def typical_sizes(predictions: Floats, levels: Floats, scales: Floats) -> Floats:
    return np.array(
        [np.interp(*line) for line in zip(predictions, levels.T, scales.T, strict=True)]
    )


def _bands(predictions: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    n_bands = min(max(predictions.shape[1] // _BAND_ROWS, 1), _MOST_BANDS)
    bands = np.array_split(np.argsort(predictions, axis=1), n_bands, axis=1)
    levels, scales = (
        np.array([np.take_along_axis(values, band, axis=1).mean(axis=1) for band in bands])
        for values in (predictions, sizes)
    )
    # No band is trusted to be free of error.
    return levels, scales + 0.05 * scales.mean(axis=0) + np.finfo(np.float64).tiny


def _fit_sizer(
    training: Training, sizes: Floats, rng: np.random.Generator, workers: Workers
) -> tuple[GlobalMember, Floats] | None:
    """Ramps for the logarithm of the sizes, and each row's score from the other half."""
    data, n = training.pool.folds[0], len(training.rows)
    if n < _FEWEST_MODELLED_ROWS or workers.is_late():
        return None
    columns, weights = np.argsort(data.fold.rows)[training.rows], training.pool.rows.weights
    y, loss = sizes.clip(*_SIZE_RANGE).astype(np.float32), Tweedie(2.0)
    halves, seeds = np.array_split(np.arange(n), 2), rng.integers(2**63, size=2)

    def fit(half: int, inner: Workers) -> tuple[GlobalMember, Float32Array]:
        train, held_out = halves[1 - half][: _MOST_MODELLED_ROWS // 2], halves[half]
        rows = np.append(train, held_out)
        fold = Fold(rows, len(train), len(held_out), len(train), rows[:0])
        X_binned = data.X_binned.take(columns[rows], axis=1)
        own = TrainingSet(
            loss,
            fold,
            y.take(rows, axis=1),
            weights[rows],
            X_binned,
            data.n_bins,
            0 * data.signs,
            data.scalings,
            data.time,
        )
        fitted, pilot = StagedRamps(own, _STAGES, np.random.default_rng(seeds[half]), "none").grow(
            inner
        )
        return pilot.member, fitted.held_out

    members, parts = zip(*workers.share(fit, range(2)), strict=True)
    scores = np.concatenate(parts, axis=1)
    constant = np.broadcast_to(loss.baseline(y, weights)[:, None], y.shape)
    if loss.mean(y, scores, weights) > (1 - _LEAST_GAIN) * loss.mean(y, constant, weights):
        return None
    (sizer,) = merged([(member, 0.5) for member in members])
    assert isinstance(sizer, GlobalMember)
    return sizer, scores.astype(np.float64)


def fit_intervals(training: Training, rng: np.random.Generator, workers: Workers) -> Intervals:
    problem, predictions = training.problem, training.ensemble.from_scores(training.scores)
    residuals, weights = problem.y[:, training.rows] - predictions, problem.weights[training.rows]
    sizes = np.abs(residuals)
    levels, scales = _bands(predictions, capped(sizes) if problem.loss.robust else sizes)
    residuals /= typical_sizes(predictions, levels, scales)
    sizer = None
    if modelled := _fit_sizer(training, np.abs(residuals), rng, workers):
        sizer, residuals = modelled[0], residuals / np.exp(modelled[1])
    order, n = np.argsort(residuals.T, axis=0), len(weights)
    # The new row counts as one more, which may be the worst of all.
    shares = weights[order] / (weights.sum() + weights.mean())
    ends = np.arange(min(n, _KEPT_RESIDUALS))
    kept = np.unique(
        np.concatenate([ends, n - 1 - ends, np.linspace(0, n - 1, 2 * _KEPT_RESIDUALS).astype(int)])
    )
    return Intervals(
        levels,
        scales,
        sizer,
        np.take_along_axis(residuals.T, order, axis=0)[kept],
        shares.cumsum(axis=0)[kept],
        shares[::-1].cumsum(axis=0)[::-1][kept],
        np.where((problem.y >= 0).all(axis=1), 0, -np.inf),
        n,
    )
