"""Learns the prediction intervals from the held-out residuals, of shape (outputs, rows)."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from elmx._auto import tuning
from elmx._auto.data.folds import Fold
from elmx._auto.efforts import SCALE_STAGES
from elmx._auto.fitting.train import Training
from elmx._auto.intervals import Intervals, typical_sizes
from elmx._auto.losses.base import capped
from elmx._auto.losses.regression import Gamma
from elmx._auto.members.base import Member, merged
from elmx._auto.members.learner import Fit, child_rngs
from elmx._auto.members.ramps.staged import StagedRamps
from elmx._typing import Floats, Indices
from elmx._utils.parallel import Workers


def _bands(predictions: Floats, sizes: Floats) -> tuple[Floats, Floats]:
    """The mean prediction and residual size in bands of the prediction: (bands, outputs)."""
    n_bands = int(np.clip(predictions.shape[1] // tuning.BAND_ROWS, 1, tuning.MOST_BANDS))
    bands = np.array_split(np.argsort(predictions, axis=1), n_bands, axis=1)

    def means(values: Floats) -> Floats:
        return np.array([np.take_along_axis(values, band, axis=1).mean(axis=1) for band in bands])

    scales = means(sizes)
    least = tuning.LEAST_BAND_SHARE * scales.mean(axis=0)
    return means(predictions), scales + least + np.finfo(np.float64).tiny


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

    def fit(half: int, inner: Workers) -> Fit:
        train, held_out = halves[1 - half][: tuning.MOST_SCALE_ROWS // 2], halves[half]
        rows = np.append(train, held_out)
        own = replace(
            data,
            loss=loss,
            fold=Fold(rows, len(train), len(held_out), len(train), rows[:0]),
            y=y.take(rows, axis=1),
            weights=weights[rows],
            X_binned=data.X_binned.take(places[rows], axis=1),
            signs=np.zeros_like(data.signs),
        )
        fitted, _ = StagedRamps(own, SCALE_STAGES, rngs[half], "none").grow(inner)
        return fitted

    fits = workers.share(fit, range(2))
    scores = np.concatenate([fit.held_out for fit in fits], axis=1)
    constant = np.broadcast_to(loss.baseline(y, weights)[:, None], y.shape)
    bar = (1 - tuning.LEAST_SCALE_GAIN) * loss.mean(y, constant, weights)
    if loss.mean(y, scores, weights) > bar:
        return None
    (member,) = merged([(member, 0.5) for fit in fits for member in fit.members])
    return member, scores.astype(np.float64)


def _kept_ranks(n: int) -> Indices:
    """Every rank in the tails, and evenly spaced ones between."""
    tail = np.arange(min(n, tuning.KEPT_RESIDUALS))
    spaced = np.linspace(0, n - 1, 2 * tuning.KEPT_RESIDUALS).astype(np.intp)
    return np.unique(np.concatenate([tail, n - 1 - tail, spaced]))


def fit_intervals(training: Training, rng: np.random.Generator, workers: Workers) -> Intervals:
    problem, predictions = training.problem, training.ensemble.from_scores(training.scores)
    residuals, weights = problem.y[:, training.rows] - predictions, problem.weights[training.rows]
    sizes = np.abs(residuals)
    levels, scales = _bands(predictions, capped(sizes) if problem.loss.is_robust else sizes)
    residuals /= typical_sizes(predictions, levels, scales)
    scale_model = None
    if modelled := _fit_scale_model(training, np.abs(residuals), rng, workers):
        scale_model, log_sizes = modelled
        residuals = residuals / np.exp(log_sizes)
    order, kept = np.argsort(residuals.T, axis=0), _kept_ranks(len(weights))
    # The new row counts as one more, which may be the worst of all.
    shares = weights[order] / (weights.sum() + weights.mean())
    below = shares.cumsum(axis=0)[kept]
    return Intervals(
        levels=levels,
        scales=scales,
        scale_model=scale_model,
        residuals=np.take_along_axis(residuals.T, order, axis=0)[kept],
        below=below,
        above=shares[::-1].cumsum(axis=0)[::-1][kept],
        floors=np.where((problem.y >= 0).all(axis=1), 0, -np.inf),
        n_rows=len(weights),
        most_coverage=float(below[-1].min()),
    )
