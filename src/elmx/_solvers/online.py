"""The online ELM (OS-ELM): a ridge fit that takes a few more rows at a time, and can forget."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from elmx._data.row_source import merged_r_factors
from elmx._kernels import online
from elmx._kernels.inputs import Layers, Rows
from elmx._solvers.ridge import RowSums
from elmx._solvers.spectrum import GRAM_CONDITION_LIMIT, HiddenOverflowError
from elmx._typing import Floats
from elmx._utils.parallel import Workers

# Forgetting fades the penalty in a factor along with the rows. The factor is made again once its
# penalty is off by this ratio, and until then the solve makes up the difference.
_PENALTY_RATIO = 1.5
# Without a penalty, a factor beyond this condition number (of HᵀH) may need the pseudo-inverse.
_R_CONDITION_LIMIT = 1e24
# Singular values are good to this share of the largest.
_ROUNDING = 8 * np.finfo(np.float64).eps


class OnlineFactor(NamedTuple):
    """`RowSums` with a ridge penalty added, as the kernel `online` packs them.

    `trace` is that of HᵀH alone. An intercept is the first of `n_columns`, and has no penalty.
    """

    panels: Floats
    n_columns: int
    n_outputs: int
    intercept: bool
    penalty: float
    trace: float

    @classmethod
    def of_matrix(
        cls, matrix: Floats, intercept: bool, penalty: float, trace: float
    ) -> OnlineFactor:
        m = matrix.shape[1]
        return cls(online.pack(matrix.T), m, len(matrix) - m, intercept, penalty, trace)

    @property
    def matrix(self) -> Floats:
        """Laid out as an R factor in `RowSums` is."""
        return online.unpack(self.panels, self.n_columns, self.n_outputs).T

    @classmethod
    def of(cls, sums: RowSums, penalty: float) -> OnlineFactor:
        m = sums.matrix.shape[1]
        penalties = np.diag(_penalised(m, sums.intercept) * penalty)
        if not sums.is_r_factor and sums.trace < penalty * GRAM_CONDITION_LIMIT:
            lower = np.linalg.cholesky(sums.matrix[:m] + penalties)
            rotated = solve_triangular(lower, sums.matrix[m:].T, lower=True, check_finite=False)
            matrix = np.vstack([lower, rotated.T])
        else:
            roots = np.zeros((1, *sums.matrix.shape))
            roots[0, :m] = np.sqrt(penalties)
            matrix = merged_r_factors(sums.as_r_factor()[None], roots)[0]
        return cls.of_matrix(matrix, sums.intercept, penalty, sums.trace)

    def row_sums(self) -> RowSums:
        """The sums of the rows alone."""
        rows, m, first = self.matrix.T, self.n_columns, int(self.intercept)
        if self.trace < self.penalty * GRAM_CONDITION_LIMIT:
            upper = rows[:, :m]
            gram = upper.T @ upper - np.diag(_penalised(m, self.intercept) * self.penalty)
            return RowSums(np.vstack([gram, rows[:, m:].T @ upper]), False, self.intercept)
        if self.penalty:
            # HᵀH would round so small a penalty away, so it is taken from the singular values.
            left, singular, right = np.linalg.svd(rows[first:, first:m])
            squares = singular**2 - self.penalty
            kept = squares > _ROUNDING * singular * math.sqrt(self.trace)
            roots = np.sqrt(squares[kept, None])
            rotated = singular[kept, None] / roots * (left.T @ rows[first:, m:])[kept]
            plain = np.zeros_like(rows[first:, first:])
            plain[kept] = np.hstack([roots * right[kept], rotated])
            rows[first:, first:] = np.linalg.qr(plain, mode="r")
        return RowSums(np.ascontiguousarray(rows.T), True, self.intercept)

    def serves(self, alpha: float, decay: float) -> bool:
        """Whether the weights for `alpha` follow cheaply, once the factor has faded by `decay`."""
        if decay == 1:
            return self.penalty == alpha
        return alpha / _PENALTY_RATIO <= decay * self.penalty <= alpha * _PENALTY_RATIO

    def coef(self, alpha: float) -> Floats:
        """Output weights, led by the intercept if there is one."""
        if self.penalty == 0:
            least = online.least_eigenvalue(self.panels, self.n_columns, self.n_outputs)
            if not self.trace < least * _R_CONDITION_LIMIT:
                with Workers(1):
                    return self.row_sums().spectrum().coef(0.0)
        shift = alpha - self.penalty
        return online.solve(self.panels, self.n_columns, self.n_outputs, self.intercept, shift)


def _penalised(n_columns: int, intercept: bool) -> np.ndarray:
    return np.arange(n_columns) >= intercept


def least_alpha(sums: RowSums | OnlineFactor) -> float:
    """The least penalty for a fit that forgets.

    Where new rows say nothing, what the old ones said fades until only rounding is left. Without
    a penalty, the weights would then follow that rounding.
    """
    return 2 * sums.trace / GRAM_CONDITION_LIMIT


def add_rows(
    sums: RowSums | OnlineFactor, rows: Rows, layer: Layers, alpha: float, decay: float
) -> tuple[OnlineFactor, float]:
    """Fade `sums` by `decay` and add `rows`. Also returns their targets' sum of squares."""
    if isinstance(sums, OnlineFactor) and sums.serves(alpha, decay):
        factor = sums
    else:
        # A penalty that will fade starts high, and so lasts longer.
        penalty = alpha if decay == 1 else alpha * _PENALTY_RATIO
        with Workers(1):  # This holds BLAS at one thread.
            factor, decay = OnlineFactor.of(sums.row_sums().faded(decay), penalty), 1.0
    panels, squares, target_squares = online.add_rows(
        factor.panels, rows, layer, factor.intercept, decay
    )
    if not math.isfinite(squares + target_squares):
        raise HiddenOverflowError
    penalty, trace = decay * factor.penalty, decay * factor.trace + squares
    shape = factor.n_columns, factor.n_outputs
    return OnlineFactor(panels, *shape, factor.intercept, penalty, trace), target_squares
