"""Ridge fits of one hidden layer: the fast normal equations, or QR where those lose the answer."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from elmx._data.row_source import RowSource, merged_r_factors
from elmx._kernels import cholesky
from elmx._kernels.inputs import Layers
from elmx._solvers.spectrum import GRAM_CONDITION_LIMIT, HiddenOverflowError, Spectrum
from elmx._typing import Floats
from elmx._utils.validation import require_memory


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
    """All that a ridge fit needs from the rows: one layer's Gram sums, or its R factor from QR."""

    matrix: Floats
    is_r_factor: bool
    intercept: bool

    @property
    def trace(self) -> float:
        square = self.matrix[: self.matrix.shape[1]]
        return float(np.einsum("ij,ij->", square, square) if self.is_r_factor else square.trace())

    def row_sums(self) -> RowSums:
        """As an `OnlineFactor` has it."""
        return self

    def faded(self, decay: float) -> RowSums:
        """With every row's weight multiplied by `decay`. What fades needs only Gram sums."""
        if decay == 1:
            return self
        gram = self.matrix
        if self.is_r_factor:
            gram = self.matrix @ self.matrix[: self.matrix.shape[1]].T
        return RowSums(decay * gram, False, self.intercept)

    def spectrum(self) -> Spectrum:
        decompose = Spectrum.of_r_factor if self.is_r_factor else Spectrum.of_gram
        return decompose(self.matrix, self.intercept)

    def as_r_factor(self) -> Floats:
        """The R factor of some rows that have these same sums."""
        if self.is_r_factor:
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
    table: RowSource, layer: Layers | None, intercept: bool, earlier: RowSums | None = None
) -> RowSums:
    """Sums over the table and the `earlier` rows. Sums that became an R factor stay one."""
    if earlier is not None and earlier.is_r_factor:
        return r_factor_sums(table, layer, intercept, earlier)
    matrix = table.grams(layer, intercept)[0]
    if earlier is not None:
        matrix += earlier.matrix
    return RowSums(matrix, False, intercept)


def r_factor_sums(
    table: RowSource, layer: Layers | None, intercept: bool, earlier: RowSums | None = None
) -> RowSums:
    factors = table.r_factors(layer, intercept)
    if earlier is not None:
        merged_r_factors(factors, earlier.as_r_factor()[None])
    return RowSums(factors[0], True, intercept)


@dataclass(frozen=True)
class RidgeFit:
    """Output weights, led by the intercept if there is one."""

    coef: Floats
    alpha: float
    sums: RowSums


def fit_ridge(
    table: RowSource,
    layer: Layers | None,
    alpha: float,
    intercept: bool = False,
    earlier: RowSums | None = None,
) -> RidgeFit:
    return _solve(gram_sums(table, layer, intercept, earlier), table, layer, alpha, earlier)


def fit_ridges(table: RowSource, layers: Layers, alpha: float, intercept: bool) -> list[RidgeFit]:
    """Each layer's own fit, from one pass over the rows."""
    return [
        _solve(RowSums(gram, False, intercept), table, layers[i : i + 1], alpha, None)
        for i, gram in enumerate(table.grams(layers, intercept))
    ]


def _solve(
    sums: RowSums, table: RowSource, layer: Layers | None, alpha: float, earlier: RowSums | None
) -> RidgeFit:
    intercept = sums.intercept
    if not sums.is_r_factor:
        coef, condition = cholesky.solve(sums.matrix[None], alpha, intercept)
        if condition[0] <= GRAM_CONDITION_LIMIT:
            if not np.isfinite(coef).all():
                raise HiddenOverflowError
            return RidgeFit(coef[0], alpha, sums)
        sums = r_factor_sums(table, layer, intercept, earlier)
    return RidgeFit(sums.spectrum().coef(alpha), alpha, sums)
