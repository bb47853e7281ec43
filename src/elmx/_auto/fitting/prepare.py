"""From a problem to each fold's binned rows."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from elmx._auto import tuning
from elmx._auto.data.columns import ColumnRoles, Columns
from elmx._auto.data.folds import Fold
from elmx._auto.data.problem import Problem
from elmx._auto.data.targets import Targets
from elmx._auto.data.tasks import row_tasks
from elmx._auto.ensemble import FoldModel
from elmx._auto.features import discrete
from elmx._auto.features.binning import QuantileGrid, fit_grid
from elmx._auto.features.blocks import Codes, Steps
from elmx._auto.features.dense import DenseFeatures
from elmx._auto.features.encode import calendar_features, fit_features, yearly_features
from elmx._auto.members.learner import TrainingSet, Year
from elmx._kernels.auto.growth import N_BINS
from elmx._typing import Floats, Indices
from elmx._utils.parallel import Workers
from elmx.preprocessing._cycles import CYCLE_DAYS


def _grid_rows(columns: Columns, order: Indices, n_features: int, fewest_rows: int) -> Indices:
    """Places in `order` for the quantiles: a sample, and the rows with values that it lacks."""
    affordable = max(tuning.GRID_VALUES // n_features, tuning.FEWEST_GRID_ROWS)
    sample = np.arange(0, len(columns), len(columns) // min(tuning.GRID_ROWS, affordable) + 1)
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    more = discrete.rows_beyond_sample(columns, order[sample], fewest_rows)
    return np.append(sample, places[more])


@dataclass
class _Bins:
    """A grid as it is extended, and each binned feature's number of cells, or 0."""

    grid: QuantileGrid
    n_cells: list[int]

    def add(self, feature: int, knots: Floats, is_discrete: bool = True) -> int:
        """Returns its position."""
        self.grid = self.grid.with_features(np.array([feature]), knots[None])
        self.n_cells.append(len(knots) if is_discrete else 0)
        return len(self.n_cells) - 1

    def add_codes(self, features: DenseFeatures, roles: ColumnRoles) -> None:
        sizes = roles.n_categories[roles.n_categories > 2]
        for feature, size in zip(features.positions_of(Codes), sizes, strict=True):
            self.add(feature, np.arange(-1.0, size))

    def add_time_steps(self, features: DenseFeatures) -> tuple[int, ...]:
        pairs = zip(features.positions_of(Steps), tuning.TIME_STEPS, strict=False)
        return tuple(self.add(feature, np.arange(float(count))) for feature, count in pairs)

    def add_trend(self, feature: int, times: Floats, n_spans: float) -> int:
        reach = n_spans * np.ptp(times)
        return self.add(feature, np.array([times.min() - reach, times.max() + reach]), False)


def _year(grid: QuantileGrid, feature: int, times: Floats) -> Year:
    (position,), period = np.flatnonzero(grid.columns == feature), CYCLE_DAYS["year"]
    days = grid.knots_by_feature()[position]
    angles = 2 * np.pi * np.pad(days, (0, N_BINS - len(days)), mode="edge") / period
    return Year(int(position), angles, period / float(np.ptp(times)))


def prepare_fold(problem: Problem, fold: Fold, workers: Workers) -> tuple[FoldModel, TrainingSet]:
    """The fold's encoding, with no members yet, and its rows in that encoding.

    The problem's targets must be standardised.
    """
    columns, order, roles, n = problem.columns, fold.rows, problem.roles, len(fold.rows)
    if n < len(columns):
        # An earlier window's features must know nothing of the later rows.
        columns, order = columns[order], np.arange(n)
    y, weights = problem.y.take(fold.rows, axis=1), problem.weights[fold.rows].astype(np.float32)
    fewest_rows = problem.fewest_rows
    targets = Targets(problem.loss, fold, y, weights, fewest_rows)
    features, cross_fitted = fit_features(columns, order, roles, targets, workers)

    def dense(rows: slice | Indices) -> Floats:
        known = {block: values[:, rows] for block, values in cross_fitted.items()}
        return features.transform(columns[order[rows]], known)

    # The steps and the codes come last, and get knots of their own. One feature must be left.
    n_ordered = (
        len(features) - len(features.positions_of(Steps)) - len(features.positions_of(Codes))
    )
    sample = dense(_grid_rows(columns, order, len(features), fewest_rows))[: max(n_ordered, 1)]
    grid, scalings = fit_grid(sample, fewest_rows)
    # Only the numbers, which lead the features, can be constrained.
    signs = np.pad(roles.signs, (0, len(features) - len(roles.signs)))
    from_targets = features.positions(cross_fitted)

    may_be_discrete = (signs[grid.columns] == 0) & ~np.isin(grid.columns, from_targets)
    may_be_discrete &= grid.columns != roles.time
    # Where most rows lie between the knots, no cell would have them.
    may_be_discrete &= scalings.common_shares > 0.5
    n_values = np.where(may_be_discrete, discrete.few_values(scalings.ordered), 0)
    # Ramps serve for two values.
    bins = _Bins(grid, np.where(n_values > 2, n_values, 0).tolist())
    is_number = grid.columns < len(columns.numbers)
    for j in grid.columns[may_be_discrete & is_number & discrete.may_be_codes(scalings.ordered)]:
        own = discrete.knots_at_values(columns.numbers[j, order[: fold.n_final]], fewest_rows)
        if len(own):
            bins.add(j, own)
    bins.add_codes(features, roles)
    time = tuple(np.flatnonzero(grid.columns == roles.time).tolist())
    time_steps: tuple[int, ...] = ()
    trend, year, slow = None, None, []
    if time and roles.time is not None:
        yearly = yearly_features(features, roles.time)
        slow = np.flatnonzero(np.isin(grid.columns, [roles.time, *yearly])).tolist()
        if yearly and yearly[0] in grid.columns:
            year = _year(grid, yearly[0], columns.numbers[roles.time])
        is_compound = problem.loss.link.is_exponential
        n_spans = tuning.COMPOUND_TREND_SPANS if is_compound else tuning.TREND_SPANS
        trend = bins.add_trend(
            roles.time, columns.numbers[roles.time, order[: fold.n_final]], n_spans
        )
        # Levels wander both ways.
        time_steps = () if roles.signs[roles.time] else bins.add_time_steps(features)

    X_binned = np.empty((len(bins.n_cells), n), np.float32)

    def fill(rows: slice) -> None:
        X_binned[:, rows] = bins.grid.transform(dense(rows))

    workers.run(fill, row_tasks(n, 16 * len(features)))
    n_bins = np.pad(grid.n_knots, (0, len(X_binned) - len(grid.columns)), constant_values=1)
    # These seldom matter, and ramps would fit noise with them. Category nodes wait for evidence.
    is_monthly = np.isin(bins.grid.columns, calendar_features(features, ["day", "month"]))
    n_bins[is_monthly & (np.array(bins.n_cells) > 0)] = 1
    times, kinds = problem.structure.time, problem.structure.equal_cells
    model, interactions = FoldModel(features, bins.grid, ()), roles.interactions
    data = TrainingSet(
        loss=problem.loss,
        fold=fold,
        y=y,
        weights=weights,
        fewest_rows=fewest_rows,
        X_binned=X_binned,
        n_bins=n_bins,
        n_cells=np.array(bins.n_cells, np.int32),
        is_nominal=np.isin(bins.grid.columns, features.positions_of(Codes)),
        is_cross_fitted=np.isin(bins.grid.columns, from_targets),
        signs=signs[bins.grid.columns],
        scalings=scalings,
        times=None if times is None or problem.structure.n_validation else times[fold.rows],
        time=time,
        time_steps=time_steps,
        trend=trend,
        year=year,
        slow=tuple(slow),
        kinds=fold.rows if kinds is None else kinds[fold.rows],
        interactions=interactions and interactions.for_features(model.sources(problem.sources)),
    )
    return model, data
