"""Scores candidate hidden layers: fit each one's output weights, then measure its error."""

from __future__ import annotations

from contextlib import suppress

import numpy as np

from elmx._data.row_source import RowSource
from elmx._kernels import cholesky, outputs, quick
from elmx._kernels.inputs import Layers
from elmx._solvers.leave_one_out import LooPath, loo_paths
from elmx._solvers.spectrum import GRAM_CONDITION_LIMIT, HiddenOverflowError, Spectrum
from elmx._typing import Floats, Indices
from elmx._utils.parallel import even_slices

# The solvers, cheapest first. A candidate moves on where its conditioning demands.
SINGLE, DOUBLE, STABLE = range(3)
# At 1e5, float32 moves a fitness by about 1e-5 of itself; at 1e7, by up to a few percent.
_CONDITION_LIMITS = {SINGLE: 1e5, DOUBLE: GRAM_CONDITION_LIMIT}
# In values of the hidden matrix. A longer pass is better split by rows.
_SMALL_PASS = 1 << 19
_TASK_VALUES = 1 << 21
_TELLING_BATCH = 8


class Scorer:
    """The fitness of layers fitted on `train`: RMSE on `validation`, or leave-one-out without.

    `alpha` is a penalty, or None for each candidate's own by leave-one-out. A layer that
    overflows has infinite fitness.
    """

    def __init__(
        self,
        train: RowSource,
        validation: RowSource | None,
        alpha: float | None,
        mixed: bool = False,
    ) -> None:
        self.train, self.validation, self.alpha = train, validation, alpha
        self.first_solver = SINGLE if mixed else DOUBLE
        self._n_entries = (validation or train).totals.weight * train.rows.n_outputs

    def fitness(self, layers: Layers) -> Floats:
        if self._fits_in_cache(layers):
            return self._fitness_in_cache(layers)
        return self.fit(layers)[2]

    def _fits_in_cache(self, layers: Layers) -> bool:
        """Whether to take each layer from its nodes to its error in one go, in float32."""
        train, validation = self.train, self.validation
        if validation is None or self.alpha is None or self.first_solver != SINGLE:
            return False
        n_rows = train.totals.n_rows + validation.totals.n_rows
        on_cluster = len(train.rows) + len(validation.rows) < n_rows
        return not on_cluster and n_rows * layers.width <= _SMALL_PASS

    def _fitness_in_cache(self, layers: Layers) -> Floats:
        train, validation, alpha = self.train, self.validation, self.alpha
        assert validation is not None
        assert alpha is not None
        errors, solvers = np.empty(len(layers)), np.full(len(layers), SINGLE)

        def score_group(group: slice) -> None:
            with np.errstate(over="ignore"):
                own = Layers(layers.theta[group].astype(np.float32), layers.activation)
            coef, condition = quick.fit(train.rows, own, alpha)
            errors[group] = outputs.squared_errors(validation.rows, own, coef, True)
            left = group.start + np.flatnonzero(condition > _CONDITION_LIMITS[SINGLE])
            if len(left):
                coef = np.empty((len(left), *coef.shape[1:]))
                solvers[left] = self._solve(layers[left], coef, DOUBLE)
                errors[left] = validation.squared_errors(layers[left], coef)

        train.workers.run(score_group, long_groups(train, layers))
        self._learn_from(solvers)
        return self._as_fitness(errors)

    def fit(self, layers: Layers) -> tuple[Floats, Floats, Floats]:
        """Each layer's output weights, penalty and fitness."""
        coef = np.full((len(layers), layers.width, self.train.rows.n_outputs), np.nan)
        alphas, errors = np.full((2, len(layers)), np.nan)
        solvers = np.full(len(layers), DOUBLE)

        def fit_group(group: slice) -> None:
            if self.alpha is None or self.validation is None:
                self._leave_one_out(layers[group], coef[group], alphas[group], errors[group])
            else:
                alphas[group] = self.alpha
                solvers[group] = self._solve(layers[group], coef[group], self.first_solver)
            if self.validation is not None:
                errors[group] = _errors(self.validation, layers[group], coef[group], solvers[group])

        self.train.workers.run(fit_group, self.train.layer_groups(layers))
        self._learn_from(solvers)
        return coef, alphas, self._as_fitness(errors)

    def _learn_from(self, solvers: Indices) -> None:
        """Trying a solver that most candidates outgrow costs more than it saves."""
        # The few proposals that pass the screens must not choose the solver for all.
        if len(solvers) >= _TELLING_BATCH:
            self.first_solver = int(np.sort(solvers)[len(solvers) // 3])

    def _as_fitness(self, squared_errors: Floats) -> Floats:
        return np.sqrt(np.where(np.isnan(squared_errors), np.inf, squared_errors) / self._n_entries)

    def loo_paths(self, layers: Layers) -> dict[int, LooPath]:
        alphas = None if self.alpha is None else np.array([self.alpha])
        return loo_paths(self.train, layers, alphas=alphas)

    def _leave_one_out(
        self, layers: Layers, coef_out: Floats, alphas_out: Floats, errors_out: Floats
    ) -> None:
        for i, path in self.loo_paths(layers).items():
            fit = path.fit()
            coef_out[i], alphas_out[i], errors_out[i] = fit.coef, fit.alpha, path.errors[path.best]

    def _solve(self, layers: Layers, coef_out: Floats, first: int) -> Indices:
        """Fit each layer with the cheapest solver that can be trusted, and return those solvers."""
        alpha = self.alpha
        assert alpha is not None
        solvers, left = np.full(len(layers), STABLE), np.arange(len(layers))
        for solver in range(first, STABLE):
            coef, condition = cholesky.solve(
                self.train.grams(layers, single=solver == SINGLE), alpha
            )
            trusted = condition <= _CONDITION_LIMITS[solver]
            coef_out[left], solvers[left[trusted]] = coef, solver
            if trusted.all():
                return solvers
            left, layers = left[~trusted], layers[np.flatnonzero(~trusted)]
        coef_out[left] = np.nan
        for i, factor in zip(left, self.train.r_factors(layers), strict=True):
            with suppress(HiddenOverflowError):
                coef_out[i] = Spectrum.of_r_factor(factor, intercept=False).coef(alpha)
        return solvers


def long_groups(table: RowSource, layers: Layers) -> list[slice]:
    """Tasks for the `quick` kernels, so few that the Python around them hardly counts."""
    longest = _TASK_VALUES // (len(table.rows) * layers.width)
    return even_slices(len(layers), longest, table.workers.n_threads)


def _errors(table: RowSource, layers: Layers, coef: Floats, solvers: Indices) -> Floats:
    """Sums of squared errors, in float32 for the layers that were fitted in it."""
    errors = np.empty(len(layers))
    for single in (True, False):
        chosen = np.flatnonzero((solvers == SINGLE) == single)
        if len(chosen) == len(layers):
            return table.squared_errors(layers, coef, single)
        if len(chosen):
            errors[chosen] = table.squared_errors(layers[chosen], coef[chosen], single)
    return errors
