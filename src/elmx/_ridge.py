"""Ridge fits of one hidden layer: the fast normal equations, or QR where those lose the answer."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from elmx._kernels import cholesky, leave_one_out
from elmx._kernels.inputs import Floats, Layers, Rows
from elmx._spectrum import GRAM_CONDITION_LIMIT, HiddenOverflowError, Spectrum
from elmx._table import Table, Totals, merged_triangles
from elmx._validation import require_memory


def require_layers(count: int, width: int, n_features: int, n_outputs: int, n_threads: int) -> None:
    """Refuse layers whose weights, sums and decompositions would not fit in memory."""
    count, width = int(count), int(width)
    squares = (6 * min(count, n_threads) + 2 * n_threads) * width * (width + n_outputs)
    request = f"{count:,} layers" if count > 1 else "A layer"
    require_memory(
        squares + 3 * count * width * (n_features + n_outputs + 1), f"{request} of {width:,} nodes"
    )


@dataclass(frozen=True)
class RowSums:
    """All that a ridge fit needs from the rows: one layer's Gram sums, or its QR triangle."""

    matrix: Floats
    is_triangle: bool
    intercept: bool

    def spectrum(self) -> Spectrum:
        decompose = Spectrum.of_triangle if self.is_triangle else Spectrum.of_gram
        return decompose(self.matrix, self.intercept)

    def as_triangle(self) -> Floats:
        """The triangle of some rows that have these same sums."""
        if self.is_triangle:
            return self.matrix.copy()
        m = self.matrix.shape[1]
        spectrum = Spectrum.of_gram(self.matrix, intercept=False)
        kept = spectrum.values > np.finfo(np.float64).eps * spectrum.trace
        roots = np.sqrt(spectrum.values[kept, None])
        rows = np.zeros((m, len(self.matrix)))
        rows[kept] = np.hstack(
            [roots * spectrum.directions[kept], spectrum.projections[kept] / roots]
        )
        return np.ascontiguousarray(np.transpose(np.linalg.qr(rows, mode="r")))


def gram_sums(
    table: Table, layer: Layers | None, intercept: bool, earlier: RowSums | None = None
) -> RowSums:
    """Sums over the table and the `earlier` rows. Once a triangle, always a triangle."""
    if earlier is not None and earlier.is_triangle:
        return triangle_sums(table, layer, intercept, earlier)
    matrix = table.grams(layer, intercept)[0]
    if earlier is not None:
        matrix += earlier.matrix
    return RowSums(matrix, False, intercept)


def triangle_sums(
    table: Table, layer: Layers | None, intercept: bool, earlier: RowSums | None = None
) -> RowSums:
    factors = table.triangles(layer, intercept)
    if earlier is not None:
        merged_triangles(factors, earlier.as_triangle()[None])
    return RowSums(factors[0], True, intercept)


@dataclass(frozen=True)
class RidgeFit:
    """Output weights, led by the intercept if there is one."""

    coef: Floats
    alpha: float
    sums: RowSums


def fit_ridge(
    table: Table,
    layer: Layers | None,
    alpha: float,
    intercept: bool = False,
    earlier: RowSums | None = None,
) -> RidgeFit:
    sums = gram_sums(table, layer, intercept, earlier)
    if not sums.is_triangle:
        coef, condition = cholesky.solve(sums.matrix[None], alpha, intercept)
        if condition[0] <= GRAM_CONDITION_LIMIT:
            if not np.isfinite(coef).all():
                raise HiddenOverflowError
            return RidgeFit(coef[0], alpha, sums)
        sums = triangle_sums(table, layer, intercept, earlier)
    return RidgeFit(sums.spectrum().coef(alpha), alpha, sums)


@dataclass(frozen=True)
class LooPath:
    """The sum of squared leave-one-out residuals at each penalty."""

    alphas: Floats
    errors: Floats
    spectrum: Spectrum
    sums: RowSums

    @property
    def best(self) -> int:
        return least_error(self.errors)

    def fit(self) -> RidgeFit:
        alpha = float(self.alphas[self.best])
        return RidgeFit(self.spectrum.coef(alpha), alpha, self.sums)

    def predictions(self, rows: Rows, layer: Layers | None, totals: Totals) -> Floats:
        """Each row's prediction by the best fit, made without that row."""
        spectrum, predictions = self.spectrum, np.empty((len(rows), rows.n_outputs))
        leave_one_out.loo_errors(
            rows,
            layer,
            spectrum.directions,
            spectrum.filters(self.alphas[[self.best]]),
            spectrum.projections,
            counts=totals.weights_are_counts,
            predictions_out=predictions,
        )
        return predictions


def least_error(errors: Floats) -> int:
    """The place of the least error, for ascending penalties. Of near-equals, the last.

    At tiny penalties the errors differ only by rounding, which must not decide the model.
    """
    errors = np.where(np.isnan(errors), np.inf, errors)
    return int(np.flatnonzero(errors <= errors.min() * (1 + 1e-5))[-1])


def loo_path(
    table: Table,
    layer: Layers | None,
    intercept: bool = False,
    alphas: Floats | None = None,
    thorough: bool = False,
) -> LooPath:
    """Exact leave-one-out errors over `alphas`, or over a grid that suits the layer.

    That grid goes below the reach of the normal equations only if the error is still falling
    there, or with `thorough`.
    """

    def path(sums: RowSums, spectrum: Spectrum) -> LooPath:
        grid = spectrum.alpha_grid() if alphas is None else alphas
        filters = spectrum.filters(grid)
        errors = table.loo_errors(layer, spectrum.directions, filters, spectrum.projections)
        return LooPath(grid, errors, spectrum, sums)

    sums = gram_sums(table, layer, intercept)
    spectrum = sums.spectrum()
    if spectrum.trusts(0 if alphas is None else alphas.min()):
        return path(sums, spectrum)
    if alphas is None and not thorough and (found := path(sums, spectrum)).best > 0:
        return found
    sums = triangle_sums(table, layer, intercept)
    return path(sums, sums.spectrum())


def fit_gcv(sums: RowSums, totals: Totals) -> RidgeFit:
    """Choose the penalty by generalised cross-validation, which needs no rows."""
    spectrum = sums.spectrum()
    alphas = spectrum.alpha_grid()
    filters = spectrum.filters(alphas)
    kept = filters * spectrum.values
    explained = (filters * (2 - kept)) @ np.square(spectrum.projections).sum(axis=1)
    # The subtraction cannot resolve a residual below this share of the targets.
    residual = np.maximum(totals.target_energy - explained, 1e-13 * totals.target_energy)
    slack = 1 - kept.sum(axis=1) / totals.n_observations
    errors = np.divide(residual, slack**2, out=np.full(len(alphas), np.inf), where=slack > 0.05)
    alpha = float(alphas[least_error(errors)])
    return RidgeFit(spectrum.coef(alpha), alpha, sums)
