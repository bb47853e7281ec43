"""NOELM: least squares with orthonormal output weights."""

from __future__ import annotations

import numpy as np

from elmx._data.row_source import RowSource
from elmx._data.scaling import scaled_table
from elmx._layers.network import Network
from elmx._solvers.norm_constrained import Sphere
from elmx._solvers.spectrum import Spectrum
from elmx._typing import Floats
from elmx._utils.validation import check_count, check_number, make_rng
from elmx.baselines._docstrings import QEC_PAPER, documented
from elmx.estimators._base import SingleLayerEstimator, parameters
from elmx.estimators._mixins import Classifier, Regressor

_documented = documented(
    "QECELMRegressor",
    QEC_PAPER,
    """
    n_hidden : int, default=100
        The number of nodes, which must be at least that of the outputs.
    max_sweeps : int, default=20
        Each sweep re-solves every column of β on the unit sphere orthogonal to the others. With
        one output this is QEC-ELM; with more, the result is a local optimum.
    tol : float, default=1e-6
        Stop once a sweep lowers the squared error by less than this share of the targets' squares.
    """,
    """
    n_sweeps_ : int
        The sweeps taken.
    hidden_weights_, hidden_biases_, coef_, intercept_ : ndarray
        As in `elmx.ELMRegressor`.
    """,
)


def _best_unit_column(R: Floats, target: Floats, others: Floats) -> Floats:
    """The unit vector, orthogonal to `others`, that brings ``R @ vector`` closest to `target`."""
    free = np.linalg.qr(others, mode="complete").Q[:, others.shape[1] :]
    Q, upper = np.linalg.qr(R @ free)
    spectrum = Spectrum.of_r_factor(np.vstack([upper.T, target @ Q]), intercept=False)
    return free @ Sphere(1.0).solve(spectrum).coef[:, 0]


@parameters
class _NOELM(SingleLayerEstimator):
    n_hidden: int = 100
    max_sweeps: int = 20
    tol: float = 1e-6
    scaling: str | None = "minmax"

    def _check_params(self) -> None:
        super()._check_params()
        check_count("n_hidden", self.n_hidden)
        check_count("max_sweeps", self.max_sweeps)
        check_number("tol", self.tol, zero=True)

    def _fit_table(self, table: RowSource) -> None:
        width, n_outputs = self.n_hidden, table.rows.n_outputs
        if width < n_outputs:
            raise ValueError(
                f"NOELM needs n_hidden of at least the {n_outputs} outputs; got {width}."
            )
        table = scaled_table(self.scaling, table)
        layer = self._draw_layers(1, width, table, make_rng(self.random_state))
        factor = table.r_factors(layer)[0]
        R, targets = factor[:width].T, factor[width:].T
        # Start from the orthonormal matrix nearest to a ridge fit.
        ridge = Spectrum.of_r_factor(factor, intercept=False).coef(1e-6 * np.sum(R**2))
        left, _, right = np.linalg.svd(ridge, full_matrices=False)
        coef, error = left @ right, np.inf
        for sweep in range(self.max_sweeps):
            for j in range(n_outputs):
                coef[:, j] = _best_unit_column(R, targets[:, j], np.delete(coef, j, axis=1))
            before, error = error, float(np.sum((R @ coef - targets) ** 2))
            self.n_sweeps_ = sweep + 1
            if n_outputs == 1 or before - error <= self.tol * table.totals.target_energy:
                break
        self._network = Network.in_target_units(table.rows, layer, coef[None])


@_documented
class NOELMRegressor(Regressor, _NOELM):
    """An ELM whose output weights satisfy βᵀβ = I, for numeric targets."""


@_documented
class NOELMClassifier(Classifier, _NOELM):
    """An ELM whose output weights satisfy βᵀβ = I, for classes."""
