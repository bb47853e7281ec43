"""The top layer of a stacked model, whose inputs are the members' predictions.

Each output has its own top layer. The predictions exist for a run of rows at a time.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np

from elmx._data.row_source import RowSource, merged_r_factors, scaled_targets
from elmx._kernels import leave_one_out, outputs, sums
from elmx._kernels.inputs import Layers, Rows
from elmx._solvers.leave_one_out import least_error
from elmx._solvers.spectrum import Spectrum
from elmx._typing import Floats

Part = TypeVar("Part")

# Counting each stored prediction as this many multiply-adds keeps a run's share near 4 MB.
_STORAGE_WORK = 400


def _top_rows(rows: Rows, layers: Layers, coef: Floats) -> list[Rows]:
    predictions = np.zeros((len(layers), len(rows), coef.shape[2]))
    outputs.add_outputs(rows.inputs_only(), layers, coef, predictions)
    weights = None if rows.weights is None else rows.pick(rows.weights)
    return [
        Rows(predictions[:, :, j].T, targets=target[:, None], weights=weights)
        for j, target in enumerate(scaled_targets(rows).T)
    ]


def _r_factors(rows: Rows, layers: Layers, coef: Floats) -> Floats:
    return np.concatenate([sums.r_factor(top, None) for top in _top_rows(rows, layers, coef)])


def _loo_errors(rows: Rows, layers: Layers, coef: Floats, spectra: list[Spectrum]) -> Floats:
    return np.array(
        [
            leave_one_out.loo_errors(
                top, None, s.directions, s.filters(s.alpha_grid()), s.projections
            )
            for top, s in zip(_top_rows(rows, layers, coef), spectra, strict=True)
        ]
    )


@dataclass(frozen=True)
class Stack:
    """Fitted members, and the rows that their top layer learns from."""

    table: RowSource
    layers: Layers
    coef: Floats

    def _reduce(self, function: Callable[..., Part], merge: Callable[[Part, Part], Part]) -> Part:
        width, n_outputs = self.layers.width, self.coef.shape[2]
        return self.table.reduce(
            partial(function, layers=self.layers, coef=self.coef),
            merge,
            len(self.layers) * width,
            n_outputs * (1 + _STORAGE_WORK / width),
        )

    def spectra(self) -> list[Spectrum]:
        """One per output. Members predict nearly the same, so this always takes the QR path."""
        factors = self._reduce(_r_factors, merged_r_factors)
        return [Spectrum.of_r_factor(factor, intercept=False) for factor in factors]

    def loo_alphas(self, spectra: list[Spectrum]) -> list[float]:
        errors = self._reduce(partial(_loo_errors, spectra=spectra), operator.add)
        return [s.alpha_grid()[least_error(e)] for s, e in zip(spectra, errors, strict=True)]
