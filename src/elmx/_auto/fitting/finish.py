"""From a finished training to the whole model."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from elmx._auto.fitting.background import pooled_background
from elmx._auto.fitting.importance import importances
from elmx._auto.fitting.intervals import fit_intervals
from elmx._auto.fitting.train import Training
from elmx._auto.model import AutoModel, CandidateRecord
from elmx._auto.review.scores import best_threshold, class_scores, probabilities, target_scores
from elmx._utils.parallel import Workers


def held_out_error(
    training: Training, scores: np.ndarray, chosen: np.ndarray | slice = slice(None)
) -> float:
    """Of the `chosen` held-out rows, by the user's own weights, so without any class weights."""
    rows = training.pool.rows
    weights = training.problem.sample_weights(rows.y, rows.weights)
    return training.ensemble.error(rows.y[:, chosen], scores[:, chosen], weights[chosen])


def _records(training: Training) -> tuple[CandidateRecord, ...]:
    pool, records = training.pool, []
    shares = dict(zip(pool.kept, pool.weights / (pool.weights.sum() or 1), strict=True))
    for index, candidate in enumerate(pool.candidates):
        scores = pool.rows.baseline + candidate.increment
        if candidate.fits[0].is_correction:
            scores += pool.candidates[0].increment
        sizes = [len(fit.members[-1]) for fit in candidate.fits if fit.members]
        share, error = float(shares.get(index, 0)), held_out_error(training, scores)
        records.append(CandidateRecord(candidate.description, len(sizes), max(sizes), share, error))
    return tuple(records)


def with_scores(model: AutoModel, training: Training, threshold: float | str) -> AutoModel:
    """With the held-out rows' metrics. `threshold` may name the one to choose it for."""
    problem, rows = training.problem, training.pool.rows
    weights = problem.sample_weights(rows.y, rows.weights).astype(np.float64)
    predictions = training.ensemble.from_scores(training.scores)
    if not model.loss.is_for_classes:
        return replace(
            model, scores=target_scores(problem.y[:, training.rows], predictions, weights)
        )
    assert problem.class_weights is not None
    labels, n_classes = model.loss.labels(rows.y, 0.5), len(problem.class_weights)
    if isinstance(threshold, str):
        threshold = best_threshold(threshold, labels, predictions[0], weights)
    predicted = model.loss.labels(predictions, threshold)
    return replace(
        model,
        threshold=threshold,
        scores=class_scores(labels, predicted, probabilities(predictions, n_classes), weights),
        estimated_error=float(np.average(predicted != labels, weights=weights)),
    )


def finish(training: Training, rng: np.random.Generator, workers: Workers) -> AutoModel:
    problem, interactions = training.problem, training.problem.roles.interactions
    baseline = problem.unweighted_baseline(training.pool.rows.baseline)
    intervals = None if problem.loss.is_for_classes else fit_intervals(training, rng, workers)
    shares = importances(training, workers)
    return AutoModel(
        sources=problem.sources,
        ensemble=training.ensemble,
        intervals=intervals,
        background=pooled_background(training, shares, rng, workers),
        importances=shares,
        estimated_error=held_out_error(training, training.scores),
        baseline_error=held_out_error(training, baseline),
        records=_records(training),
        is_additive=interactions is not None and interactions.is_additive,
    )
