"""Stacked ELMs without a norm constraint."""

from __future__ import annotations

import numpy as np
from scipy.linalg import solve_triangular

from elmx._data.row_source import RowSource
from elmx._kernels.inputs import Layers
from elmx._layers.stacking import Stack
from elmx._solvers.norm_constrained import SphereFit
from elmx.baselines._docstrings import QEC_PAPER, documented
from elmx.estimators._base import parameters
from elmx.estimators._mixins import Classifier, Regressor
from elmx.estimators._stacked import StackedEstimator

_documented = documented(
    "MetaQECELMRegressor",
    QEC_PAPER,
    """
    n_bases : int, default=5
        The rows are shuffled into this many parts, with one base fitted on each.
    n_hidden : int
        The number of nodes in each base.
    """,
    """
    member_weights_ : ndarray of shape (n_bases,)
        The top layer's weights. Classes or a 2-D target add a last axis, for the outputs.
    """,
)


@parameters
class _MetaELM(StackedEstimator):
    # Least squares on a small part overfits unless the layer is narrow.
    n_hidden: int = 20

    def _fit_top(self, stack: Stack) -> list[SphereFit]:
        return [SphereFit.of_ridge(spectrum.coef(0.0), 0.0) for spectrum in stack.spectra()]


@parameters
class _ImprovedMetaELM(_MetaELM):
    # A node is never refitted, so it takes many.
    n_hidden: int = 300

    def _fit_base(self, part: RowSource, layer: Layers, whole: RowSource) -> SphereFit:
        # Fitting each node in turn to the residual is forward substitution on the Gram sums.
        gram, cross = np.split(part.grams(layer)[0], [layer.width])
        silent = np.flatnonzero(np.diag(gram) == 0)
        gram[silent, silent] = 1
        return SphereFit.of_ridge(solve_triangular(gram, cross.T, lower=True), 0.0)


@_documented
class MetaELMRegressor(Regressor, _MetaELM):
    """Meta-ELM: `elmx.MetaQECELMRegressor` with least squares at both levels."""


@_documented
class MetaELMClassifier(Classifier, _MetaELM):
    """Meta-ELM: `elmx.MetaQECELMClassifier` with least squares at both levels."""


@_documented
class ImprovedMetaELMRegressor(Regressor, _ImprovedMetaELM):
    """A stand-in for Improved Meta-ELM: each base fits its nodes in turn to the residual."""


@_documented
class ImprovedMetaELMClassifier(Classifier, _ImprovedMetaELM):
    """A stand-in for Improved Meta-ELM: each base fits its nodes in turn to the residual."""
