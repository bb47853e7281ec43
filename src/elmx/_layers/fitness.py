"""Scores candidate hidden layers: fit each one's output weights, then measure its error."""

from __future__ import annotations

from contextlib import suppress

import numpy as np

from elmx._data.row_source import RowSource
from elmx._kernels import cholesky
from elmx._kernels.inputs import Layers
from elmx._solvers.leave_one_out import LooPath, loo_paths
from elmx._solvers.spectrum import GRAM_CONDITION_LIMIT, HiddenOverflowError, Spectrum
from elmx._typing import Floats, Indices

# The solvers, cheapest first. A candidate moves on where its conditioning demands.
SINGLE, DOUBLE, STABLE = range(3)
# At 1e5, float32 moves a fitness by about 1e-5 of itself; at 1e7, by up to a few percent.
_CONDITION_LIMITS = {SINGLE: 1e5, DOUBLE: GRAM_CONDITION_LIMIT}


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
        return self.fit(layers)[2]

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
                solvers[group] = self._solve(layers[group], self.alpha, coef[group])
            if self.validation is not None:
                errors[group] = _errors(self.validation, layers[group], coef[group], solvers[group])

        self.train.workers.run(fit_group, self.train.layer_groups(layers))
        # Trying a solver that most candidates outgrow costs more than it saves.
        self.first_solver = int(np.sort(solvers)[len(solvers) // 3])
        return coef, alphas, np.sqrt(np.where(np.isnan(errors), np.inf, errors) / self._n_entries)

    def loo_paths(self, layers: Layers) -> dict[int, LooPath]:
        alphas = None if self.alpha is None else np.array([self.alpha])
        return loo_paths(self.train, layers, alphas=alphas)

    def _leave_one_out(
        self, layers: Layers, coef_out: Floats, alphas_out: Floats, errors_out: Floats
    ) -> None:
        for i, path in self.loo_paths(layers).items():
            fit = path.fit()
            coef_out[i], alphas_out[i], errors_out[i] = fit.coef, fit.alpha, path.errors[path.best]

    def _solve(self, layers: Layers, alpha: float, coef_out: Floats) -> Indices:
        """Fit each layer with the cheapest solver that can be trusted, and return those solvers."""
        solvers, left = np.full(len(layers), STABLE), np.arange(len(layers))
        for solver in range(self.first_solver, STABLE):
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
