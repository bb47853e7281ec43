"""Carries a linear table's slopes on, beyond the range of the training rows.

Every member reads bins, which end with that range. That is safe for a curve of unknown shape, but
far off where the target is a sum of skewed or growing columns.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from elmx._auto import tuning
from elmx._auto.ensemble import FoldModel
from elmx._auto.fitting.pool import Pool
from elmx._auto.members.feature_map import FeatureMap
from elmx._auto.members.learner import TrainingSet
from elmx._auto.members.linear import LinearMember
from elmx._typing import Float32Array, Floats


def with_lines_carried_on(
    models: list[FoldModel], pool: Pool, scores: Float32Array
) -> list[FoldModel]:
    """The folds' models, with any slopes that should go on. `scores` are the held-out rows'."""
    loss, first = pool.rows.loss, pool.folds[0]
    # An exponential would turn a far value into an absurd one.
    if loss.link.is_exponential:
        return models
    errors = np.ones_like(scores) if loss.is_for_classes else np.abs(scores - pool.rows.y)
    noise = errors.mean(axis=1) / np.sqrt(first.fold.n_final)
    # Terms that cancel must do so beyond the range too, so each goes on as the blend has it.
    carried, any_cancel = [], False
    for fold, model in enumerate(models):
        for line in pool.lines(fold):
            if _terms_cancel(line, pool.folds[fold]):
                model, any_cancel = _with_slopes(model, line, noise / len(models)), True
        carried.append(model)
    leading = pool.leading_line()
    if leading is not None and not any_cancel and not _terms_cancel(leading, first):
        carried[0] = _with_slopes(carried[0], leading, noise)
    return carried


def _terms_cancel(line: LinearMember, data: TrainingSet) -> bool:
    """Whether it is a small difference of large terms, as a profit is of revenue and cost."""
    inputs, slopes = line.view(data.X_binned[:, : tuning.LINEAR_TRIAL_ROWS]), line.coef[1:].T
    if_independent = (np.square(slopes) @ inputs.var(axis=1)).sum()
    return bool((slopes @ inputs).var(axis=1).sum() < tuning.CANCELLING_SPREAD**2 * if_independent)


def _with_slopes(model: FoldModel, line: LinearMember, noise: Floats) -> FoldModel:
    """With one more member, which is 0 within the range of each number, and `line` beyond it.

    `noise` is about the standard error of a slope, for each output. Slopes within it stop.
    """
    grid, read, spans = model.grid, line.view.columns, tuning.TREND_SPANS
    by_feature = grid.knots_by_feature()
    lows, highs = (np.array([by_feature[j][end] for j in read]) for end in (0, -1))
    with np.errstate(over="ignore"):
        reaches = spans * (highs - lows)
        knots = np.column_stack([lows - reaches, lows, highs, highs + reaches])
    slopes = line.coef[1:] * (np.abs(line.coef[1:]) > tuning.SLOPE_EVIDENCE * noise)
    rises = line.view.levels[:, -1] - line.view.levels[:, 0]
    is_number = (grid.columns[read] < len(model.features.fills)) & (grid.n_knots[read] > 2)
    chosen = np.flatnonzero(
        is_number & (rises * slopes.any(axis=1) != 0) & np.isfinite(knots).all(axis=1)
    )
    if not len(chosen):
        return model

    features = len(grid.columns) + np.arange(len(chosen), dtype=np.int32)
    grid = grid.with_features(grid.columns[read[chosen]], knots[chosen])
    levels = np.zeros((len(chosen), line.view.levels.shape[1]), np.float32)
    levels[:, 0], levels[:, 3:] = -spans * rises[chosen], spans * rises[chosen, None]
    coef = np.vstack([np.zeros_like(line.coef[0]), slopes[chosen]])
    beyond = LinearMember(FeatureMap(features, levels), coef)
    return replace(model, grid=grid, members=(*model.members, beyond))
