"""Learns the prediction intervals from the held-out residuals, of shape (outputs, rows)."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from elmx._auto import tuning
from elmx._auto.data.folds import Fold
from elmx._auto.data.pooled_values import block_starts
from elmx._auto.efforts import SCALE_STAGES
from elmx._auto.fitting.train import Training
from elmx._auto.intervals import Intervals, by_band, moved, residuals_of
from elmx._auto.losses.base import capped
from elmx._auto.losses.regression import Gamma
from elmx._auto.members.base import Member, merged
from elmx._auto.members.learner import Fit, child_rngs
from elmx._auto.members.ramps.staged import StagedRamps
from elmx._typing import Floats
from elmx._utils.parallel import Workers


def _bands(
    predictions: Floats, sizes: Floats, is_zero: np.ndarray
) -> tuple[Floats, Floats, Floats]:
    """The mean prediction, residual size and share of zeros in bands of the prediction.

    Each has shape (bands, outputs).
    """
    n_bands = int(np.clip(predictions.shape[1] // tuning.BAND_ROWS, 1, tuning.MOST_BANDS))
    bands = np.array_split(np.argsort(predictions, axis=1), n_bands, axis=1)

    def means(values: Floats) -> Floats:
        return np.array([np.take_along_axis(values, band, axis=1).mean(axis=1) for band in bands])

    scales = means(sizes)
    least = tuning.LEAST_BAND_SHARE * scales.mean(axis=0)
    return means(predictions), scales + least + np.finfo(np.float64).tiny, means(is_zero)


def _fit_scale_model(
    training: Training, sizes: Floats, rng: np.random.Generator, workers: Workers
) -> tuple[Member, Floats] | None:
    """Ramps for the logarithm of the sizes, and each row's score from the other half."""
    data, n = training.pool.folds[0], len(training.rows)
    if n < tuning.FEWEST_SCALE_ROWS or workers.is_late():
        return None
    # Where the held-out rows of all the folds lie in the first one.
    places, weights = np.argsort(data.fold.rows)[training.rows], training.pool.rows.weights
    y, loss = sizes.clip(*tuning.SIZE_RANGE).astype(np.float32), Gamma()
    halves, rngs = np.array_split(np.arange(n), 2), child_rngs(rng, 2)

    def fit(half: int) -> Fit:
        train, held_out = halves[1 - half][: tuning.MOST_SCALE_ROWS // 2], halves[half]
        rows = np.append(train, held_out)
        own = replace(
            data,
            loss=loss,
            fold=Fold(rows, len(train), len(held_out), len(train), rows[:0]),
            y=y.take(rows, axis=1),
            weights=weights[rows],
            X_binned=data.X_binned.take(places[rows], axis=1),
            n_cells=np.zeros_like(data.n_cells),
            times=None,
            time_steps=(),
            interactions=None,
            signs=np.zeros_like(data.signs),
        )
        fitted, _ = StagedRamps(own, SCALE_STAGES, rngs[half], "levels").grow(workers)
        return fitted

    fits = workers.run(fit, range(2))
    scores = np.concatenate([fit.held_out for fit in fits], axis=1)
    constant = np.broadcast_to(loss.baseline(y, weights)[:, None], y.shape)
    bar = (1 - tuning.LEAST_SCALE_GAIN) * loss.mean(y, constant, weights)
    if loss.mean(y, scores, weights) > bar:
        return None
    (member,) = merged([(member, 0.5) for fit in fits for member in fit.members])
    return member, scores.astype(np.float64)


def _with_mirrored_drift(training: Training, residuals: Floats) -> Floats:
    """The residuals, and then as they would be had each window's level drifted the other way."""
    ends = np.cumsum([data.fold.n_held_out for data in training.pool.folds])
    # Where the prediction is right, this quantile of the residuals is about 0.
    level = training.ensemble.loss.level
    windows = np.split(residuals, ends[:-1], axis=1)
    if training.ensemble.loss.is_robust:
        drifts = [np.quantile(own, level, axis=1, keepdims=True) for own in windows]
    else:
        drifts = [own.mean(axis=1, keepdims=True) for own in windows]
    mirrored = [own - 2 * drift for own, drift in zip(windows, drifts, strict=True)]
    return np.hstack([residuals, *mirrored])


def _rounded_outwards(ends: Floats) -> Floats:
    """The least and the greatest residual, to a quarter of an octave."""
    quarters, is_outward = 4 * np.log2(np.abs(ends) + 1e-300), np.sign(ends) == [-1, 1]
    rounded = np.where(is_outward, np.ceil(quarters), np.floor(quarters))
    return np.sign(ends) * 2 ** (rounded / 4)


def _quantiles(residuals: Floats, weights: Floats, levels: Floats, fewest_rows: int) -> Floats:
    """Of one output, along a line through the means of blocks, so that no residual is kept.

    The outer two levels get the extremes.
    """
    order, starts = np.argsort(residuals), block_starts(len(residuals), fewest_rows)
    ordered, shares = residuals[order], weights[order] / weights.sum()
    places = shares.cumsum() - shares / 2
    # The rows lie between the outer levels, since a new row may be the worst of all.
    places = np.interp(places, places[[0, -1]], levels[[0, -1]])
    counts = np.diff(starts, append=len(ordered))
    places, means = (np.add.reduceat(own, starts) / counts for own in (places, ordered))
    least, greatest = _rounded_outwards(ordered[[0, -1]])
    quantiles = np.interp(levels, [levels[0], *places, levels[-1]], [least, *means, greatest])
    quantiles[[0, -1]] = least, greatest
    return quantiles


def _levels(n_rows: int) -> Floats:
    """Even steps, and finer ones in the tails, as far out as so many rows can tell."""
    least, step = 1 / (n_rows + 1), 1 / tuning.QUANTILE_STEPS
    tail = step * np.array([0.5, 0.2, 0.1]) / 10.0 ** np.arange(2)[:, None]
    lower = np.union1d(tail, step * np.arange(1, tuning.QUANTILE_STEPS // 2))
    lower = np.append(least, lower[lower > least])
    return np.concatenate([lower, [0.5], 1 - lower[::-1]])


class _Residuals:
    """The held-out rows', as multiples of the typical size in their band of the prediction."""

    def __init__(self, training: Training, log_offsets: Floats | None) -> None:
        y = training.problem.y[:, training.rows]
        self._y, self._predictions = y, training.ensemble.from_scores(training.scores)
        self.log_offsets = log_offsets
        residuals = residuals_of(y, self._predictions, log_offsets)
        sizes = capped(np.abs(residuals)) if training.problem.loss.is_robust else np.abs(residuals)
        is_zero = y == training.ensemble.floors[:, None]
        self.levels, self.scales, self.zero_shares = _bands(self._predictions, sizes, is_zero)
        self._sizes = by_band(self._predictions, self.levels, self.scales)
        self.scaled = residuals / self._sizes

    def pinball_losses(self) -> Floats:
        """Of the quantiles that these give, for each output."""
        levels = np.array(tuning.JUDGED_QUANTILES)
        residuals = self._sizes.T[..., None] * np.quantile(self.scaled, levels, axis=1).T
        errors = self._y.T[..., None] - moved(self._predictions, residuals, self.log_offsets).clip(
            0
        )
        return (np.maximum(levels * errors, (levels - 1) * errors) / len(errors)).sum(axis=(0, 2))


def _best_residuals(training: Training) -> _Residuals:
    """Differences or, where those serve a skewed amount less well, ratios for the shortfalls."""
    plain, ensemble = _Residuals(training, None), training.ensemble
    if (ensemble.floors < 0).any() or len(training.rows) < tuning.FEWEST_SCALE_ROWS:
        return plain
    relative = _Residuals(training, tuning.LOG_OFFSET * ensemble.scale)
    ratios = (relative.pinball_losses() + 1e-300) / (plain.pinball_losses() + 1e-300)
    return relative if ratios.mean() < 1 - tuning.LEAST_RATIO_GAIN else plain


def fit_intervals(training: Training, rng: np.random.Generator, workers: Workers) -> Intervals:
    problem, banded = training.problem, _best_residuals(training)
    residuals, weights = banded.scaled, problem.weights[training.rows]
    scale_model = None
    if modelled := _fit_scale_model(training, np.abs(residuals), rng, workers):
        scale_model, log_sizes = modelled
        residuals = residuals / np.exp(log_sizes)
    n_rows = len(weights)
    if training.pool.folds[0].times is not None:
        residuals, weights = _with_mirrored_drift(training, residuals), np.tile(weights, 2)
    shares = _levels(n_rows)
    quantiles = [_quantiles(own, weights, shares, problem.fewest_rows) for own in residuals]
    below = shares[:, None].repeat(len(residuals), axis=1)
    return Intervals(
        levels=banded.levels,
        scales=banded.scales,
        scale_model=scale_model,
        residuals=np.column_stack(quantiles),
        below=below,
        above=1 - below,
        floors=training.ensemble.floors,
        n_rows=n_rows,
        most_coverage=float(shares[-1]),
        anchor=training.ensemble.loss.level,
        zero_shares=banded.zero_shares,
        log_offsets=banded.log_offsets,
    )
