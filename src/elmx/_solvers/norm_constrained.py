"""Least squares with output weights of a given norm. Each output has its own constraint."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from elmx._data.row_source import RowSource
from elmx._kernels import projection
from elmx._kernels.inputs import Layers
from elmx._solvers.ridge import gram_sums, r_factor_sums
from elmx._solvers.spectrum import HiddenOverflowError, Spectrum
from elmx._typing import Floats, Indices


@dataclass(frozen=True)
class SphereFit:
    """Output weights of shape (nodes, outputs), with each output's λ and its count of steps."""

    coef: Floats
    multipliers: Floats
    n_iter: Indices

    @classmethod
    def of_ridge(cls, coef: Floats, alpha: float) -> SphereFit:
        """A ridge fit is already the optimum on the sphere of its own radius, with λ = α."""
        return cls(coef, np.full(coef.shape[1], alpha), np.zeros(coef.shape[1], np.intp))


@dataclass(frozen=True)
class Sphere:
    """The constraint ‖β‖ = radius, and the settings of the iteration that meets it."""

    radius: float
    acceleration: float = 0.5
    tol: float = 1e-12
    start: float = math.nan

    def fit(self, table: RowSource, layer: Layers | None) -> SphereFit:
        spectrum = gram_sums(table, layer, intercept=False).spectrum()
        fit = self.solve(spectrum)
        if spectrum.trusts(max(fit.multipliers.min(), 0)):
            return fit
        return self.solve(r_factor_sums(table, layer, intercept=False).spectrum())

    def solve(self, spectrum: Spectrum) -> SphereFit:
        least = spectrum.values[0]
        gaps = spectrum.values - least
        with np.errstate(over="ignore"):
            projections = np.ascontiguousarray(spectrum.projections.T / self.radius)
        if not np.isfinite(projections).all():
            raise HiddenOverflowError
        solved = [
            projection.solve(gaps, output, self.acceleration, self.tol, self.start + least)
            for output in projections
        ]
        units, shifts, steps = map(np.array, zip(*solved, strict=True))
        for unit in (units[j] for j in np.flatnonzero(shifts == 0)):
            if (missing := 1 - unit @ unit) > 2 * self.tol:
                unit[gaps == 0] = math.sqrt(missing) * _free_direction(
                    spectrum.directions[gaps == 0]
                )
        return SphereFit(self.radius * (units @ spectrum.directions).T, shifts - least, steps)


def _free_direction(eigenspace: Floats) -> Floats:
    """Coordinates of a unit vector in the lowest eigenspace, for the hard case.

    Any would be optimal. Projecting a fixed vector makes the choice independent of the basis
    that LAPACK happens to return, so rounding cannot change the model.
    """
    coordinates = eigenspace @ np.sin(np.arange(1.0, eigenspace.shape[1] + 1) ** 2)
    length = np.linalg.norm(coordinates)
    return coordinates / length if length else np.eye(len(coordinates))[0]
