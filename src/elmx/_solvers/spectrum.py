"""One decomposition of a least-squares problem, from which every ridge fit follows cheaply."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from elmx._typing import Floats

# Normal equations are trusted up to this ratio of their trace to their least eigenvalue.
GRAM_CONDITION_LIMIT = 1e11
# Singular values below this share of ‖H‖ are rounding: identical nodes leave about 1e-16.
_RANK_TOLERANCE = 2e-15
# Millions of rows, or the SVD itself, can leave up to this share of the columns that cancel.
_CANCELLATION = 2e-13
_RANK_GAP = 1e-9
# Below this, the squares of the small singular values would underflow.
_LEAST_TRACE = 1e-270


class HiddenOverflowError(ValueError):
    def __str__(self) -> str:
        return (
            "The hidden layer overflows or underflows float64 on these rows. Scale the inputs, "
            "or choose another activation."
        )


def _without_rounding(singular: Floats, right: Floats, columns: Floats, norm: float) -> Floats:
    """The singular values, with zeros where they are only rounding."""
    cancelled = singular <= _CANCELLATION * (np.abs(right) @ np.linalg.norm(columns, axis=0))
    # In a spectrum that fades gradually, such small values are real.
    stand_apart = (singular[~cancelled] > _RANK_GAP * norm).all()
    return np.where((singular <= _RANK_TOLERANCE * norm) | (cancelled & stand_apart), 0, singular)


@dataclass(frozen=True)
class Spectrum:
    """HᵀH as ``Σ values[j] · directions[j]ᵀ directions[j]``, with ``projections = directions HᵀT``.

    The values ascend. With an intercept, direction 0 is the constant column, is never
    penalised, and the rest decompose the centred H. `trace` is that of the uncentred HᵀH,
    which sets the size of the rounding errors.
    """

    values: Floats
    directions: Floats
    projections: Floats
    intercept: bool
    trace: float
    stable: bool

    @classmethod
    def of_gram(cls, sums: Floats, intercept: bool) -> Spectrum:
        m = sums.shape[1]
        gram, cross = np.tril(sums[:m]), sums[m:].T
        if not (np.isfinite(gram).all() and np.isfinite(cross).all()):
            raise HiddenOverflowError
        trace, first = float(np.trace(gram)), (gram[0, 0], cross[0])
        if intercept:
            means = gram[1:, 0] / gram[0, 0]
            gram = gram[1:, 1:] - np.outer(gram[1:, 0], means)
            cross = cross[1:] - np.outer(means, cross[0])
        values, vectors = np.linalg.eigh(gram)
        spectrum = cls(np.maximum(values, 0), vectors.T, vectors.T @ cross, False, trace, False)
        return spectrum._with_intercept(*first, means) if intercept else spectrum

    @classmethod
    def of_r_factor(cls, factor: Floats, intercept: bool) -> Spectrum:
        m, skip = factor.shape[1], int(intercept)
        upper, rotated = factor[:m].T, factor[m:].T
        with np.errstate(over="ignore", invalid="ignore"):
            trace = float(np.einsum("ij,ij->", upper, upper))
        vanishes = trace < _LEAST_TRACE and upper.any()
        if vanishes or not (np.isfinite(trace) and np.isfinite(rotated).all()):
            raise HiddenOverflowError
        try:
            left, singular, right = np.linalg.svd(upper[skip:, skip:])
        except np.linalg.LinAlgError:  # The fast driver fails to converge on rare matrices.
            left, singular, right = linalg.svd(upper[skip:, skip:], lapack_driver="gesvd")
        singular = _without_rounding(singular, right, upper[:, skip:], trace**0.5)
        projections = singular[:, None] * (left.T @ rotated[skip:])
        spectrum = cls(singular[::-1] ** 2, right[::-1], projections[::-1], False, trace, True)
        if not intercept:
            return spectrum
        corner = upper[0, 0]
        return spectrum._with_intercept(corner**2, corner * rotated[0], upper[0, 1:] / corner)

    def _with_intercept(self, weight: float, target_sums: Floats, means: Floats) -> Spectrum:
        directions = np.zeros((len(means) + 1, len(means) + 1))
        directions[0, 0] = 1
        directions[1:, 0] = -self.directions @ means
        directions[1:, 1:] = self.directions
        values = np.append(weight, self.values)
        projections = np.vstack([target_sums, self.projections])
        return Spectrum(values, directions, projections, True, self.trace, self.stable)

    def trusts(self, alpha: float) -> bool:
        """Whether rounding leaves the fit with this penalty intact."""
        smallest = self.values[int(self.intercept)] + alpha
        return self.stable or _LEAST_TRACE < self.trace <= smallest * GRAM_CONDITION_LIMIT

    def alpha_grid(self) -> Floats:
        """Ascending penalties, two to a decade, down to the least that rounding allows."""
        decades = 28 if self.stable else round(np.log10(GRAM_CONDITION_LIMIT))
        return (self.trace or 1.0) * np.logspace(-decades, 0, 2 * decades + 1)

    def filters(self, alphas: Floats) -> Floats:
        """``1 / (value + alpha)`` for each penalty, and 0 where H has no extent."""
        totals = self.values + alphas[:, None]
        if self.intercept:
            totals[:, 0] = self.values[0]
        present = self.values > 0 if self.stable else totals > 0
        return np.divide(1, totals, out=np.zeros_like(totals), where=present)

    def coef(self, alpha: float) -> Floats:
        return self.directions.T @ (self.filters(np.array([alpha])).T * self.projections)
