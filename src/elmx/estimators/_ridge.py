"""What the estimators with one layer of ridge output weights share: the ELM and RVFL."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from elmx._data.row_source import RowSource
from elmx._data.row_weights import (
    balancing_weights,
    check_class_weight,
    class_totals,
    class_weighted,
    named_weights,
)
from elmx._data.scaling import input_scaling, target_scaling
from elmx._kernels.inputs import Layers, Rows
from elmx._layers.network import Network
from elmx._layers.widths import ELM_WIDTH
from elmx._solvers.leave_one_out import loo_path
from elmx._solvers.online import OnlineFactor
from elmx._solvers.ridge import RidgeFit, RowSums, fit_ridge
from elmx._typing import Floats
from elmx._utils.validation import check_count, check_flag, check_number, make_rng
from elmx.estimators._base import SingleLayerEstimator, parameters
from elmx.estimators._mixins import Classifier

RIDGE_PARAMETERS = """
    Parameters
    ----------
    n_hidden : int or "auto", default="auto"
        The number of nodes. "auto" is the greater of 8·√rows and 4·columns, from 100 to 1,000.
    activation : str, default="sigmoid"
        "sigmoid", "tanh", "relu", "hardlim", "faf", "gaussian", "gaussian_signed",
        "laplacian", "multiquadric" or "angular".
    activation_params : dict, optional
        FAF's ``s0``, ``a``, ``c`` and ``sigma``.
    alpha : float or "loo", default="loo"
        The ridge penalty, or "loo" to choose it by exact leave-one-out. 0 gives ``pinv(H) T``.
    fit_intercept : bool, default=True
        Whether to add an intercept, which is not penalised.
    weight_scale : float or "auto", default="auto"
        Weights and biases are drawn from U[−1, 1] times this. "auto" suits the activation
        and the number of features.
    scaling : {"robust", "standard", "minmax", None}, default="robust"
        How the inputs are scaled. "robust" uses the median and quartiles, then clips softly.
    random_state : int, Generator, RandomState or None, default=None
        The seed of the hidden layer.
    n_jobs : int, optional
        The number of threads; by default, all. The model does not depend on it.
    verbose : int, default=0
        If not 0, print the width and the penalty.
"""
CLASS_WEIGHT = """\
    class_weight : dict or "balanced", optional
        A factor on the weight of each class's rows, by label. "balanced" gives every class the
        same weight in all.
"""


@parameters
class RidgeEstimator(SingleLayerEstimator):
    """The parameters and the scaling that the ELM and RVFL share."""

    n_hidden: int | str = "auto"
    alpha: float | str = "loo"
    fit_intercept: bool = True
    weight_scale: float | str = "auto"
    scaling: str | None = "robust"

    def _check_params(self) -> None:
        super()._check_params()
        check_count("n_hidden", self.n_hidden, options=["auto"])
        check_number("alpha", self.alpha, zero=True, options=["loo"])
        check_flag("fit_intercept", self.fit_intercept)

    def _weighted(self, table: RowSource) -> RowSource:
        """The whole training table, with the weights that the fit gives its rows."""
        return table

    def _scaled(self, table: RowSource) -> RowSource:
        # Centring the target would be an intercept of sorts, so the bare fit leaves it alone.
        target_kind = self.scaling or ("standard" if self.fit_intercept else None)
        target = target_scaling(target_kind, table)
        if target is not None:  # A target that is constant so far may vary in a later batch.
            target = replace(target, factor=np.where(target.factor == 0, 1, target.factor))
        return table.with_rows(scaling=input_scaling(self.scaling, table), target_scaling=target)


@parameters
class ClassWeighted(Classifier, RidgeEstimator):
    """Adds `class_weight`, which multiplies `sample_weight`."""

    class_weight: Mapping[Any, float] | str | None = None

    def _check_params(self) -> None:
        super()._check_params()
        check_class_weight(self.class_weight)

    def _class_weights(self, totals: Floats, more_to_come: bool) -> Floats:
        """One for each class, given the weight of each class's rows."""
        if isinstance(self.class_weight, Mapping):
            return named_weights(self.class_weight, self.classes_, more_to_come)
        return balancing_weights(totals)

    def _weighted(self, table: RowSource) -> RowSource:
        if self.class_weight is None:
            return table
        return self._weighted_by(table, class_totals(table), more_to_come=False)

    def _weighted_by(self, table: RowSource, totals: Floats, more_to_come: bool) -> RowSource:
        weights = self._class_weights(totals, more_to_come)
        if not (weights * totals).any():
            raise ValueError("class_weight is zero for every class that has rows.")
        return class_weighted(table, weights)


class BaseELM(RidgeEstimator):
    """One random layer. It keeps its sums over the rows, so that it can take more."""

    _saved_as: ClassVar = {
        "sums": "_sums",
        "totals": "_totals",
        "target_scaling": "_target_scaling",
        "spare_seed": "_spare_seed",
    }
    _sums: RowSums | OnlineFactor

    def _fit_table(self, table: RowSource) -> None:
        self._fit_scaled(self._scaled(self._weighted(table)))

    def _fit_scaled(self, table: RowSource) -> None:
        rng = make_rng(self.random_state)
        layer = self._draw_layers(1, ELM_WIDTH.width(self.n_hidden, table), table, rng)
        self._spare_seed = int(rng.integers(2**63))
        self._totals, self._target_scaling = table.totals, table.rows.target_scaling
        self._keep_fit(table.rows, *self._fit_layer(table, layer))

    def _fit_layer(self, table: RowSource, layer: Layers) -> tuple[Layers, RidgeFit]:
        """The nodes that the model keeps, and their fit."""
        if isinstance(self.alpha, str):
            return layer, loo_path(table, layer, bool(self.fit_intercept)).fit()
        return layer, fit_ridge(table, layer, float(self.alpha), bool(self.fit_intercept))

    def _keep_fit(self, rows: Rows, layer: Layers, fit: RidgeFit) -> None:
        # What lies above the diagonal means nothing, and a file does not keep it.
        self._sums = replace(fit.sums, matrix=np.tril(fit.sums.matrix))
        self._keep_weights(rows, layer, fit.coef, fit.alpha)

    def _keep_weights(self, rows: Rows, layer: Layers, coef: Floats, alpha: float) -> None:
        intercept, coef = (coef[0], coef[1:]) if self._sums.intercept else (None, coef)
        self._network = Network.in_target_units(rows, layer, coef[None], intercept)
        self.alpha_ = alpha
        if self.verbose:
            print(f"{self._totals.n_rows:,} rows, {layer.width} nodes, alpha = {alpha:.3g}")
