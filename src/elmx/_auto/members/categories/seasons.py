"""A yearly wave for each series, told apart from a level that wanders.

With a few years of rows, either could explain a slow swing. But only a season makes the *changes*
from one period to the next follow a wave, so it is tested and fitted on those.
"""

from __future__ import annotations

import operator
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np
from scipy.special import fdtrc

from elmx._auto import tuning
from elmx._auto.data.folds import FINAL, TRAIN
from elmx._auto.members.categories.levels import Levels
from elmx._auto.members.categories.member import CategoryMember, Crosses, Parents
from elmx._auto.members.feature_map import FeatureMap
from elmx._auto.members.learner import TrainingSet
from elmx._auto.members.newton import NewtonState
from elmx._auto.members.ramps.nodes import constant_nodes
from elmx._kernels.auto.cells import add_cells, cell_sums
from elmx._typing import Float32Array, Floats


def _waves(data: TrainingSet) -> Parents:
    """Sines and cosines of the place in the year."""
    assert data.year is not None
    angles = np.arange(1, tuning.HARMONICS + 1)[:, None] * data.year.angles
    levels = np.vstack([np.sin(angles), np.cos(angles)], dtype=np.float32)
    curves = FeatureMap(np.full(len(levels), data.year.feature, np.int32), levels)
    return replace(Parents.of_ramps(constant_nodes(len(levels))), curves=curves)


def _regress_changes(means: Floats, waves: Floats, is_filled: np.ndarray) -> tuple[Floats, float]:
    """The waves' weights, of shape (waves, outputs, series), and the chance of so good a fit.

    `means` has shape (outputs, series, periods), `waves` (waves, periods), and `is_filled`
    (series, periods).
    """
    is_used = is_filled[:, 1:] & is_filled[:, :-1]
    n_changes = is_used.sum(axis=1)
    is_used &= (n_changes >= 3 * len(waves))[:, None]

    def centred_changes(values: Floats) -> Floats:
        """Without their mean, which is a trend."""
        changes = np.diff(values) * is_used
        return (
            changes - changes.sum(axis=-1, keepdims=True) / n_changes.clip(1)[:, None]
        ) * is_used

    design, targets = centred_changes(waves[:, None]), centred_changes(means)
    grams = np.einsum("isp,jsp->sij", design, design) + 1e-3 * np.eye(len(waves))
    products = np.einsum("isp,ksp->sik", design, targets)
    coef = np.linalg.solve(grams, products)
    explained, n_series = float((coef * products).sum()), int(is_used.any(axis=1).sum())
    n_fitted, n_left = n_series * len(waves), int(is_used.sum()) - n_series * (len(waves) + 1)
    if not n_series or not explained > 0:
        return np.zeros_like(coef.transpose(1, 2, 0)), 1.0
    noise = max(float(np.square(targets).sum()) - explained, 1e-12 * explained) / n_left
    # The changes of a random walk's period means have 1.5 times as much in their slow waves.
    ratio = explained / n_fitted / (1.5 * noise)
    chance = fdtrc(n_fitted * len(means), n_left * len(means), ratio)
    # James and Stein's shrinkage.
    return max(1 - 1 / ratio, 0) * coef.transpose(1, 2, 0), float(chance)


class Season:
    """For each value of the feature `series`, or for the whole table if that is None.

    `weights` has shape (2, waves, outputs, series).
    """

    def __init__(self, series: int | None, data: TrainingSet) -> None:
        assert data.year is not None
        self._data, self._series, self._parents = data, series, _waves(data)
        self._values = self._parents.values(data.X_binned)
        self._n_series, self._numbers = 1, np.zeros(len(data.weights), np.int32)
        if series is not None:
            self._n_series = int(data.n_cells[series])
            self._numbers = data.X_binned[series].astype(np.int32)
        steps = data.X_binned[data.time_steps[0]].astype(np.int32)
        steps_per_year = data.year.share * data.n_cells[data.time_steps[0]]
        self._periods = steps // max(round(steps_per_year / tuning.SEASON_PERIODS), 1)
        self._n_periods, self._ones = int(self._periods.max()) + 1, np.ones(len(steps), np.float32)
        counts = np.bincount(self._periods).clip(1)
        self._by_period = cell_sums(self._periods, len(counts), self._ones, self._values) / counts
        self.weights = np.zeros((2, len(self._values), len(data.y), self._n_series), np.float32)

    def add_scores(self, weights: Float32Array, totals_out: Float32Array) -> None:
        for values, own in zip(self._values, weights, strict=True):
            add_cells(self._numbers, values, own, totals_out)

    def _fit(self, state: NewtonState, fit: int, levels: Sequence[Levels]) -> tuple[Floats, float]:
        fold, shape = self._data.fold, (-1, self._n_series, self._n_periods)
        rows = slice(fold.n_train if fit == TRAIN else fold.n_final)
        cells = (self._numbers * self._n_periods + self._periods)[rows]
        given = cells, self._n_series * self._n_periods, self._ones[rows]
        gradients = cell_sums(*given, state.gradients[fit][:, rows]).reshape(shape)
        curvatures = cell_sums(*given, state.hessians[:, rows]).reshape(shape)
        means = -gradients / (curvatures + 1e-30)
        if not self._data.loss.link.is_identity:
            means = means.clip(-tuning.LONGEST_STEP, tuning.LONGEST_STEP)
        # Whatever this season and the levels explain is put back.
        slow = np.zeros_like(self._data.y)
        self.add_scores(self.weights[fit], slow)
        for own in levels:
            own.add_scores(own.weights[fit], slow)
        counts = np.bincount(cells, minlength=given[1]).reshape(shape[1:])
        means += cell_sums(*given, slow[:, rows]).reshape(shape) / counts.clip(1)
        return _regress_changes(means, self._by_period, counts > 0)

    def is_clear(self, state: NewtonState) -> bool:
        """On all the rows, before it or any level has been fitted."""
        return self._fit(state, FINAL, ())[1] < tuning.SEASON_CHANCE

    def step(self, state: NewtonState, levels: Sequence[Levels]) -> float:
        """Fit it anew, as other nodes come to explain some of it. Returns the final fit's change.

        That is in units of the loss. The `levels` must be refitted afterwards.
        """
        weights = np.array(
            [self._fit(state, fit, levels)[0] for fit in (TRAIN, FINAL)], np.float32, order="C"
        )
        changes, self.weights = weights - self.weights, weights
        for fit in (TRAIN, FINAL):
            self.add_scores(changes[fit], state.scores[fit])
        state.refresh()
        # A wave's mean square is a half.
        mean_square = 0.5 * np.square(changes[FINAL]).sum(axis=(0, 1)).mean()
        return 0.5 * float(mean_square * state.hessians.mean(axis=0).sum())

    def member(self, weights: Float32Array) -> CategoryMember:
        """With the final fit's part of these weights."""
        data, coef = self._data, weights[FINAL]
        if self._series is None:
            one = Crosses.of_all_rows(int(self._parents.curves.columns[0]))
        else:
            one = Crosses.of([self._series], data.n_cells)
        crosses = reduce(operator.add, [one] * len(coef))
        flat = np.ascontiguousarray(coef.transpose(0, 2, 1).reshape(-1, coef.shape[1]))
        return CategoryMember(crosses, self._parents, np.arange(len(flat), dtype=np.int64), flat)
