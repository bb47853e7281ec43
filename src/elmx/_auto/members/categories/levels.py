"""Levels that wander: a node for each series and step of time, under a random walk's prior.

A series is a cell of up to two discrete features, or the whole table. The last step reaches into
the future, so a forecast takes each series' latest level. Sums and weights have shape (outputs,
series, steps).
"""

from __future__ import annotations

import math

import numpy as np

from elmx._auto import tuning
from elmx._auto.data.folds import FINAL, TRAIN
from elmx._auto.members.categories.member import CategoryMember, Crosses, Parents
from elmx._auto.members.learner import TrainingSet
from elmx._auto.members.newton import NewtonState
from elmx._auto.members.ramps.nodes import constant_nodes
from elmx._kernels.auto.cells import add_cells, cell_sums
from elmx._kernels.auto.keys import KeyTable
from elmx._kernels.auto.walks import forecast_gains, random_walks, run_ends
from elmx._typing import Float32Array, Floats, Indices


def _run_ends(counts: Indices, fewest_rows: int) -> Indices:
    """`run_ends`, unless every step has enough rows or none."""
    if ((counts > 0) & (counts < fewest_rows)).any():
        return run_ends(counts, fewest_rows)
    return np.broadcast_to(np.arange(counts.shape[1]), counts.shape)


def _by_series(pulls: Floats, curvatures: Floats) -> tuple[Floats, Floats, float]:
    """Both as the kernels take them, and one step's usual curvature, the unit of a stiffness."""
    usual = float(curvatures.sum()) / max(int(np.count_nonzero(curvatures)), 1) + 1e-30
    shape = -1, pulls.shape[-1]
    return pulls.reshape(shape), np.ascontiguousarray(curvatures).reshape(shape), usual


class Levels:
    """`weights` has both fits'. Series 0 has the rows of no series, and its weights stay 0."""

    def __init__(self, series: tuple[int, ...], data: TrainingSet) -> None:
        self.series, self._data, table = series, data, KeyTable()
        n_rows = len(data.weights)
        keys = np.zeros(n_rows, np.int64)
        if series:
            (keys,) = Crosses.of(series, data.n_cells).keys(data.X_binned)
        numbers = table.add(keys) + 1
        self._series_keys = table.keys()
        # The finest steps that do not give many more weights than rows.
        most_steps = max(n_rows, tuning.FEWEST_LEVEL_CELLS) / (len(self._series_keys) + 1)
        fine, coarse = data.time_steps
        self._steps = fine if data.n_cells[fine] <= most_steps else coarse
        self._shape = len(self._series_keys) + 1, int(data.n_cells[self._steps])
        steps = data.X_binned[self._steps].astype(np.int32)
        cells = numbers * self._shape[1] + steps
        final_cells = cells[: data.fold.n_final]
        self._counts = np.bincount(final_cells, minlength=math.prod(self._shape)).reshape(
            self._shape
        )
        self._ends = _run_ends(self._counts, data.fewest_rows)
        self._cells = (cells - steps + self._ends.ravel()[cells]).astype(np.int32)
        has_levels = self._counts.sum(axis=1) >= data.fewest_rows
        has_levels[0] = False
        self._values = has_levels[numbers].astype(np.float32)
        counts = data.fold.n_train, data.fold.n_final
        self._n_fitted_steps = [int(steps[:count].max()) + 1 for count in counts]
        self.weights = np.zeros((2, len(data.y), *self._shape), np.float32)
        self._stiffnesses, self._n_refits = [np.inf, np.inf], 0
        self.drift = 0.0
        """In standard errors, how steadily the levels move one way."""

    @staticmethod
    def is_affordable(series: tuple[int, ...], data: TrainingSet) -> bool:
        """A series needs a few rows for its level to wander."""
        n_series = math.prod(data.n_cells[list(series)].tolist())
        return tuning.FEWEST_SERIES_ROWS * n_series <= len(data.weights)

    def series_take_turns(self) -> bool:
        """Days of the month do, where true series run side by side. Their levels only name dates.

        Between its first step and its last, such a series is in fewer steps than chance would give.
        """
        counts = self._counts[self._counts.any(axis=1)][:, self._counts.any(axis=0)]
        is_in = counts > 0
        spans = is_in.shape[1] - is_in.argmax(axis=1) - is_in[:, ::-1].argmax(axis=1)
        by_chance = spans * -np.expm1(-counts.sum(axis=1) / spans)
        return bool(is_in.sum() < tuning.LEAST_SERIES_PRESENCE * by_chance.sum())

    def _sums(self, state: NewtonState, fit: int) -> tuple[Floats, Floats]:
        """The pulls and the curvatures. Without a penalty, the weights would be their ratio."""
        fold = self._data.fold
        rows = slice(fold.n_train if fit == TRAIN else fold.n_final)
        given = self._cells[rows], math.prod(self._shape), self._values[rows]
        gradients = cell_sums(*given, state.gradients[fit][:, rows]).reshape(-1, *self._shape)
        curvatures = cell_sums(*given, state.hessians[:, rows]).reshape(-1, *self._shape)
        curvatures = np.broadcast_to(curvatures, gradients.shape)
        return curvatures * self.weights[fit] - gradients, curvatures

    def _walks(self, pulls: Floats, curvatures: Floats, stiffness: float) -> Floats:
        flat_pulls, flat_curvatures, usual = _by_series(pulls, curvatures)
        prior = tuning.FIRST_LEVEL_PRIOR * usual
        levels = random_walks(flat_pulls, flat_curvatures, stiffness * usual, prior)
        return levels.reshape(pulls.shape)

    def _best_stiffness(self, pulls: Floats, curvatures: Floats, fit: int) -> tuple[float, float]:
        """By forecasts from every step. Returns it, and its gain over a level that stands still.

        Some reach far ahead, so that swings which soon pass are not followed.
        """
        n_steps = self._n_fitted_steps[fit]
        # A level remembers about the root of its stiffness, in steps.
        stiffnesses = np.append(np.inf, np.geomspace(n_steps, 0.3, tuning.N_STIFFNESSES) ** 2)
        horizons = np.rint(np.multiply(tuning.LEVEL_HORIZONS, n_steps)).astype(np.intp).clip(1)
        pulls, curvatures, usual = _by_series(pulls, curvatures)
        prior = tuning.FIRST_LEVEL_PRIOR * usual
        totals = forecast_gains(pulls, curvatures, stiffnesses * usual, prior, horizons)
        gains, ideals = np.hsplit(totals / horizons[:, None], [-1])
        log_losses = np.log(np.maximum(ideals - gains, 1e-9 * ideals + 1e-300)).sum(axis=0)
        best = int(np.argmin(log_losses))
        return stiffnesses[best], float(gains[1, best] - gains[1, 0])

    def forecast_gain(self, state: NewtonState) -> float:
        """By how much wandering levels would have lowered the loss, each from its past alone.

        This is the final fit's, since a level that first moves in the held-out rows needs nodes.
        """
        return self._best_stiffness(*self._sums(state, FINAL), FINAL)[1]

    def _measure_drift(self, pulls: Floats, curvatures: Floats) -> None:
        """A trend moves a level the same way in each period. A random walk does not."""
        edges = np.arange(tuning.DRIFT_PERIODS) * self._shape[1] // tuning.DRIFT_PERIODS
        totals, masses = (np.add.reduceat(own, edges, axis=2) for own in (pulls, curvatures))
        is_whole = np.count_nonzero(masses, axis=2) == masses.shape[2]
        changes = np.diff(totals[is_whole] / masses[is_whole], axis=1)
        if len(changes):
            variance = changes.var(axis=1, ddof=1).sum() / changes.shape[1]
            self.drift = math.sqrt(np.square(changes.mean(axis=1)).sum() / (variance + 1e-300))

    def step(self, state: NewtonState) -> float:
        """Move both fits' weights to their optimum. Returns the larger gain."""
        steps, gain = np.empty_like(self.weights), 0.0
        self._n_refits += 1
        for fit in (TRAIN, FINAL):
            pulls, curvatures = self._sums(state, fit)
            if fit == FINAL:
                self._measure_drift(pulls, curvatures)
            # The choice settles as the other nodes do, so it is made ever more seldom.
            if self._n_refits.bit_count() == 1:
                self._stiffnesses[fit], _ = self._best_stiffness(pulls, curvatures, fit)
            step = self._walks(pulls, curvatures, self._stiffnesses[fit]) - self.weights[fit]
            if not self._data.loss.link.is_identity:
                step = step.clip(-tuning.LONGEST_STEP, tuning.LONGEST_STEP)
            gain = max(gain, 0.5 * float((np.square(step) * curvatures).sum()))
            steps[fit] = step
            self.add_scores(steps[fit], state.scores[fit])
        self.weights = self.weights + steps
        state.refresh()
        return gain

    def add_scores(self, weights: Float32Array, totals_out: Float32Array) -> None:
        """Those of one fit's `weights`."""
        add_cells(self._cells, self._values, weights.reshape(len(totals_out), -1), totals_out)

    def member(self, weights: Float32Array) -> CategoryMember:
        """With the final fit's part of these weights."""
        n_steps = self._shape[1]
        crosses = Crosses.of((*self.series, self._steps), self._data.n_cells)
        keys = self._series_keys[:, None] * n_steps + np.arange(n_steps)
        levels = np.take_along_axis(weights[FINAL], self._ends[None], axis=2)[:, 1:]
        coef = np.ascontiguousarray(levels.reshape(len(levels), -1).T)
        return CategoryMember(crosses, Parents.of_ramps(constant_nodes(1)), keys.ravel(), coef)
