"""One random hidden layer with ridge output weights."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from elmx._data.row_source import RowSource
from elmx._data.scaling import input_scaling, summarise, target_scaling
from elmx._kernels import simd
from elmx._kernels.inputs import Layers, Scaling
from elmx._layers.hidden import weight_scales
from elmx._layers.network import Network
from elmx._layers.widths import ELM_WIDTH
from elmx._solvers.leave_one_out import fit_gcv, loo_path
from elmx._solvers.ridge import RidgeFit, fit_ridge, gram_sums
from elmx._typing import Floats
from elmx._utils.docstrings import with_sections
from elmx._utils.parallel import Workers
from elmx._utils.validation import (
    check_class_count,
    check_count,
    check_flag,
    check_number,
    make_rng,
)
from elmx.estimators._base import SingleLayerEstimator, parameters
from elmx.estimators._mixins import Classifier, Regressor, check_labels

ELM_PARAMETERS = """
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
_SECTIONS = f"""{ELM_PARAMETERS}
    Attributes
    ----------
    n_hidden_ : int
        The number of nodes.
    alpha_ : float
        The ridge penalty.
    hidden_weights_ : ndarray of shape (n_features, n_hidden)
        They apply to the scaled inputs.
    hidden_biases_ : ndarray of shape (n_hidden,)
    coef_ : ndarray of shape (n_hidden, n_outputs)
    intercept_ : ndarray of shape (n_outputs,)
        The outputs are ``hidden_matrix(X) @ coef_ + intercept_``. Classes have one output each.

    References
    ----------
    Huang, Zhu and Siew, "Extreme learning machine: Theory and applications", Neurocomputing, 2006.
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

    def _scaled(self, table: RowSource) -> RowSource:
        # Centring the target would be an intercept of sorts, so the bare fit leaves it alone.
        target_kind = self.scaling or ("standard" if self.fit_intercept else None)
        target = target_scaling(target_kind, table)
        if target is not None:  # A target that is constant so far may vary in a later batch.
            target = replace(target, factor=np.where(target.factor == 0, 1, target.factor))
        return table.with_rows(scaling=input_scaling(self.scaling, table), target_scaling=target)


class BaseELM(RidgeEstimator):
    """Keeps its sums over the rows, so that it can take more."""

    _saved_as: ClassVar = {
        "sums": "_sums",
        "totals": "_totals",
        "target_scaling": "_target_scaling",
        "spare_seed": "_spare_seed",
    }

    def _fit_table(self, table: RowSource) -> None:
        table = self._scaled(table)
        rng = make_rng(self.random_state)
        layer = self._draw_layers(1, ELM_WIDTH.width(self.n_hidden, table), table, rng)
        self._spare_seed = int(rng.integers(2**63))
        if isinstance(self.alpha, str):
            fit = loo_path(table, layer, bool(self.fit_intercept)).fit()
        else:
            fit = fit_ridge(table, layer, float(self.alpha), bool(self.fit_intercept))
        self._totals, self._target_scaling = table.totals, table.rows.target_scaling
        self._keep(table, layer, fit)

    def _keep(self, table: RowSource, layer: Layers, fit: RidgeFit) -> None:
        intercept, coef = (fit.coef[0], fit.coef[1:]) if fit.sums.intercept else (None, fit.coef)
        self._network = Network.in_target_units(table.rows, layer, coef[None], intercept)
        # What lies above the diagonal means nothing, and a file does not keep it.
        self._sums, self.alpha_ = replace(fit.sums, matrix=np.tril(fit.sums.matrix)), fit.alpha
        if self.verbose:
            print(f"{self._totals.n_rows:,} rows, {layer.width} nodes, alpha = {fit.alpha:.3g}")

    def _partial_fit(self, X: Any, y: Any, sample_weight: ArrayLike | None) -> None:
        self._check_params()
        table_rows = self._check_rows(X, y, sample_weight, reset=False)
        if self.n_hidden not in ("auto", self.n_hidden_) or (
            self._activation() != self._network.layers.activation
            or self.fit_intercept != self._sums.intercept
        ):
            raise ValueError(
                "partial_fit cannot change n_hidden, the activation or fit_intercept; call fit."
            )
        with Workers(self.n_jobs) as workers:
            table = RowSource(table_rows, workers)
            scaling, layer = self._wake_constant_columns(table)
            table = table.with_rows(scaling=scaling, target_scaling=self._target_scaling)
            self._totals += table.totals
            if isinstance(self.alpha, str):
                fit = fit_gcv(
                    gram_sums(table, layer, self._sums.intercept, self._sums), self._totals
                )
            else:
                fit = fit_ridge(table, layer, float(self.alpha), self._sums.intercept, self._sums)
            self._keep(table, layer, fit)

    def _wake_constant_columns(self, batch: RowSource) -> tuple[Scaling, Layers]:
        """Give a scale and weights to columns that vary for the first time.

        All earlier rows had a scaled value of 0 there, so their sums stay right.
        """
        scaling, layer = self._network.scaling, self._network.layers
        if scaling.factor.all():
            return scaling, layer
        seen = summarise(batch, of_targets=False)
        seen = seen.merge(replace(seen, weight=0.0, low=scaling.center, high=scaling.center))
        found = seen.scaling(scaling.center, np.hypot(seen.std, seen.mean - scaling.center))
        woken = np.flatnonzero((scaling.factor == 0) & (found.factor != 0))
        factor, theta = scaling.factor.copy(), layer.theta.copy()
        factor[woken] = found.factor[woken]
        # Giving a radial node's centre a new coordinate would change its distance to earlier rows.
        if len(woken) and layer.activation.name in simd.RADIAL:
            raise ValueError(
                f"Column {woken[0]} was constant in earlier batches, so {self.activation} nodes "
                "cannot learn it now. Start with a batch in which it varies, or use scaling=None."
            )
        scale = weight_scales(layer.activation, self.weight_scale, int((factor != 0).sum()))[0]
        for column in woken:
            rng = np.random.default_rng([self._spare_seed, int(column)])
            theta[0, column] = scale * rng.uniform(-1, 1, layer.width)
        return replace(scaling, factor=factor), replace(layer, theta=theta)


@with_sections(_SECTIONS)
class ELMRegressor(Regressor, BaseELM):
    """An Extreme Learning Machine for one or many numeric targets.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from elmx import ELMRegressor
    >>> X, y = make_friedman1(1000, random_state=0)
    >>> model = ELMRegressor(random_state=0).fit(X[:800], y[:800])
    >>> model.n_hidden_
    226
    >>> model.score(X[800:], y[800:]) > 0.8
    True
    """

    def partial_fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        """Add a batch of rows. The result equals one fit on all the rows so far.

        The first batch fixes the scaling and the hidden layer. After it, ``alpha="loo"``
        means generalised cross-validation, because the earlier rows are gone.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
        y : array-like of shape (n_rows,) or (n_rows, n_outputs)
        sample_weight : array-like of shape (n_rows,), optional

        Returns
        -------
        self
        """
        if not self.__sklearn_is_fitted__():
            return self.fit(X, y, sample_weight)
        with self._all_or_nothing():
            self._partial_fit(X, y, sample_weight)
        return self


@with_sections(_SECTIONS)
class ELMClassifier(Classifier, BaseELM):
    """An Extreme Learning Machine for classes.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from elmx import ELMClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = ELMClassifier(random_state=0).fit(X, y)
    >>> model.predict(X[::50])
    array([0, 1, 2])
    >>> model.predict_proba(X).shape
    (150, 3)
    """

    def partial_fit(
        self,
        X: Any,
        y: Any,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Add a batch of rows, as `ELMRegressor.partial_fit` does.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
        y : array-like of shape (n_rows,)
            A new class is learned when it appears.
        classes : array-like of shape (n_classes,), optional
            It may name classes still to come.
        sample_weight : array-like of shape (n_rows,), optional

        Returns
        -------
        self
        """
        with self._all_or_nothing():
            if self.__sklearn_is_fitted__():
                self._add_classes(check_labels(y))
                self._partial_fit(X, y, sample_weight)
            else:
                self.fit(X, y, sample_weight)
            if classes is not None:
                self._add_classes(check_labels(classes))
        return self

    def _add_classes(self, labels: NDArray[Any]) -> None:
        """A new class's target was 0 in every earlier row, so its sums and weights are too."""
        if len(labels) and isinstance(labels[0], str) != isinstance(self.classes_[0], str):
            raise ValueError(
                f"The class {labels[0]!r} cannot join {self.classes_.tolist()[:10]}: "
                "classes must be all text or all numbers."
            )
        classes = np.union1d(self.classes_, labels)
        if len(classes) == len(self.classes_):
            return
        check_class_count(classes)
        indices = np.searchsorted(classes, self.classes_)

        def widened(per_class: Floats) -> Floats:
            values = np.zeros((*per_class.shape[:-1], len(classes)))
            values[..., indices] = per_class
            return values

        network, matrix = self._network, self._sums.matrix
        square, targets = np.split(matrix, [matrix.shape[1]])
        self._sums = replace(self._sums, matrix=np.vstack([square, widened(targets.T).T]))
        self._network = replace(
            network, coef=widened(network.coef), intercept=widened(network.intercept)
        )
        self.classes_ = classes
