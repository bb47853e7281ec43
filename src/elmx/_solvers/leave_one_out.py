"""Chooses the ridge penalty: by exact leave-one-out, or from sums alone when the rows are gone."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np

from elmx._data.row_source import RowSource, Totals, add_in_place
from elmx._kernels import leave_one_out
from elmx._kernels.inputs import Layers, Rows
from elmx._solvers.ridge import RidgeFit, RowSums
from elmx._solvers.spectrum import HiddenOverflowError, Spectrum
from elmx._typing import Floats

_COUNTS_WARNING = (
    "On this small table the whole-number sample weights were read as counts of repeated rows, "
    "which led to little ridge. If they are importances, the model overfits: divide them by "
    "their mean."
)


@dataclass(frozen=True)
class LooPath:
    """The sum of squared leave-one-out residuals at each penalty."""

    alphas: Floats
    errors: Floats
    spectrum: Spectrum
    sums: RowSums
    counts: bool

    @property
    def best(self) -> int:
        return least_error(self.errors)

    def fit(self) -> RidgeFit:
        alpha = float(self.alphas[self.best])
        return RidgeFit(self.spectrum.coef(alpha), alpha, self.sums)

    def predictions(self, rows: Rows, layer: Layers | None) -> Floats:
        """Each row's prediction by the best fit, made without that row."""
        spectrum, predictions = self.spectrum, np.empty((len(rows), rows.n_outputs))
        leave_one_out.loo_errors(
            rows,
            layer,
            spectrum.directions,
            spectrum.filters(self.alphas[[self.best]]),
            spectrum.projections,
            counts=self.counts,
            predictions_out=predictions,
        )
        return predictions


def least_error(errors: Floats) -> int:
    """The index of the least error, for ascending penalties. Of near-equals, the last.

    At tiny penalties the errors differ only by rounding, which must not decide the model.
    """
    errors = np.where(np.isnan(errors), np.inf, errors)
    return int(np.flatnonzero(errors <= errors.min() * (1 + 1e-5))[-1])


def _loo_errors(
    rows: Rows, layers: Layers | None, spectra: list[Spectrum], grids: list[Floats], counts: bool
) -> Floats:
    problems = [(rows, None)] if layers is None else layers.each(rows)
    return np.array(
        [
            leave_one_out.loo_errors(*problem, s.directions, s.filters(grid), s.projections, counts)
            for problem, s, grid in zip(problems, spectra, grids, strict=True)
        ]
    )


def _summed_errors(
    table: RowSource,
    layers: Layers | None,
    spectra: list[Spectrum],
    grids: list[Floats],
    counts: bool,
) -> Floats:
    """For each layer, the sum of squared leave-one-out residuals at each of its penalties."""
    function = partial(_loo_errors, layers=layers, spectra=spectra, grids=grids, counts=counts)
    return table.reduce(function, add_in_place, table.width_of(layers), len(spectra[0].values))


def _paths(
    table: RowSource,
    layers: Layers | None,
    found: dict[int, tuple[RowSums, Spectrum]],
    alphas: Floats | None,
) -> dict[int, LooPath]:
    """One pass over the rows for all the layers in `found`."""
    if not found:
        return {}
    chosen, spectra = layers and layers[np.array(list(found))], [s for _, s in found.values()]
    grids = [spectrum.alpha_grid() if alphas is None else alphas for spectrum in spectra]
    counts = table.totals.are_counts(table.width_of(layers))
    errors = _summed_errors(table, chosen, spectra, grids, counts)
    if counts:
        whole_rows = _summed_errors(table, chosen, spectra, grids, False)
        if any(w[least_error(e)] > 1.2 * w.min() for e, w in zip(errors, whole_rows, strict=True)):
            warnings.warn(_COUNTS_WARNING, stacklevel=2)
    return {
        i: LooPath(grid, own, spectrum, sums, counts)
        for (i, (sums, spectrum)), grid, own in zip(found.items(), grids, errors, strict=True)
    }


def _decomposed(
    indices: Iterable[int], matrices: Floats, is_r_factor: bool, intercept: bool
) -> dict[int, tuple[RowSums, Spectrum]]:
    found = {}
    for i, matrix in zip(indices, matrices, strict=True):
        with suppress(HiddenOverflowError):
            sums = RowSums(matrix, is_r_factor, intercept)
            found[i] = sums, sums.spectrum()
    return found


def loo_paths(
    table: RowSource,
    layers: Layers | None,
    intercept: bool = False,
    alphas: Floats | None = None,
    thorough: bool = False,
) -> dict[int, LooPath]:
    """Exact leave-one-out errors by layer, over `alphas` or a grid that suits each layer.

    That grid goes below the reach of the normal equations only if the error is still falling
    there, or with `thorough`. A layer that overflows is left out.
    """
    grams = table.grams(layers, intercept)
    found = _decomposed(range(len(grams)), grams, False, intercept)
    trusted = {i for i, (_, s) in found.items() if s.trusts(0 if alphas is None else alphas.min())}
    worth_trying = found if alphas is None and not thorough else sorted(trusted)
    paths = _paths(table, layers, {i: found[i] for i in worth_trying}, alphas)
    paths = {i: path for i, path in paths.items() if i in trusted or path.best > 0}
    if left := [i for i in found if i not in paths]:
        factors = table.r_factors(layers and layers[np.array(left)], intercept)
        paths |= _paths(table, layers, _decomposed(left, factors, True, intercept), alphas)
    return paths


def loo_path(
    table: RowSource,
    layer: Layers | None,
    intercept: bool = False,
    alphas: Floats | None = None,
    thorough: bool = False,
) -> LooPath:
    if not (paths := loo_paths(table, layer, intercept, alphas, thorough)):
        raise HiddenOverflowError
    return paths[0]


def fit_gcv(sums: RowSums, totals: Totals) -> RidgeFit:
    """Choose the penalty by generalised cross-validation, which needs no rows."""
    spectrum = sums.spectrum()
    alphas = spectrum.alpha_grid()
    filters = spectrum.filters(alphas)
    kept = filters * spectrum.values
    explained = (filters * (2 - kept)) @ np.square(spectrum.projections).sum(axis=1)
    # The subtraction cannot resolve a residual below this share of the targets.
    residual = np.maximum(totals.target_energy - explained, 1e-13 * totals.target_energy)
    # Uneven weights make the rows worth fewer.
    n_rows = totals.weight * (
        1 if totals.are_counts(filters.shape[1]) else totals.weight / totals.squared_weight
    )
    slack = 1 - kept.sum(axis=1) / n_rows
    errors = np.divide(residual, slack**2, out=np.full(len(alphas), np.inf), where=slack > 0.05)
    alpha = float(alphas[least_error(errors)])
    return RidgeFit(spectrum.coef(alpha), alpha, sums)
