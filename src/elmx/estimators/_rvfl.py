"""Random vector functional link networks: an ELM whose output weights also see the inputs."""

from __future__ import annotations

import numpy as np

from elmx._data.row_source import RowSource
from elmx._layers.rvfl import LinkedLayers, LinkedSource, RVFLNetwork, draw_deep_layers
from elmx._layers.widths import ELM_WIDTH
from elmx._solvers.leave_one_out import loo_paths
from elmx._solvers.ridge import fit_ridges
from elmx._solvers.spectrum import HiddenOverflowError
from elmx._typing import Floats
from elmx._utils.docstrings import with_sections
from elmx._utils.validation import check_count, make_rng, refuse_feature_selectors, require_memory
from elmx.estimators._base import parameters
from elmx.estimators._mixins import Regressor
from elmx.estimators._ridge import CLASS_WEIGHT, RIDGE_PARAMETERS, ClassWeighted, RidgeEstimator

_PARAMETERS = f"""{RIDGE_PARAMETERS}\
    n_layers : int, default=1
        Above 1, the ensemble deep form: each layer reads the inputs and the layer before, has
        its own output weights, and the layers' outputs are averaged.
"""
_SECTIONS = """
    Attributes
    ----------
    n_hidden_ : int
        The number of nodes in each layer.
    alpha_ : float, or ndarray of shape (n_layers,) for several layers
        The ridge penalty.
    hidden_weights_ : ndarray of shape (n_features, n_hidden)
        The first layer's weights. They apply to the scaled inputs.
    hidden_biases_ : ndarray of shape (n_hidden,)
    deep_layers_ : ndarray of shape (n_layers − 1, n_hidden + n_features + 1, n_hidden)
        Each later layer's weights on the nodes before it and on the inputs, then its biases.
    coef_ : ndarray of shape (n_layers · n_hidden + n_features, n_outputs)
    intercept_ : ndarray of shape (n_outputs,)
        The outputs are ``hidden_matrix(X) @ coef_ + intercept_``. That matrix holds each
        layer's nodes, then the scaled inputs.

    References
    ----------
    Pao, Park and Sobajic, "Learning and generalization characteristics of the random vector
    functional-link net", Neurocomputing, 1994.

    Shi, Katuwal, Suganthan and Tanveer, "Random vector functional link neural network based
    ensemble deep learning", Pattern Recognition, 2021.
"""


@parameters
class _RVFL(RidgeEstimator):
    n_layers: int = 1

    def _check_params(self) -> None:
        super()._check_params()
        check_count("n_layers", self.n_layers)

    def _fit_table(self, table: RowSource) -> None:
        table, rng = self._scaled(self._weighted(table)), make_rng(self.random_state)
        width, n_layers = ELM_WIDTH.width(self.n_hidden, table), int(self.n_layers)
        n_columns, n_threads = width + table.n_features, table.workers.n_threads
        require_memory(
            (n_layers * (4 + 3 * n_threads) + 6) * n_columns * (n_columns + table.rows.n_outputs),
            f"{n_layers:,} × {width:,} nodes with {table.n_features:,} direct links",
        )
        assert table.rows.scaling is not None
        first = self._draw_layers(1, width, table, rng)
        deep = draw_deep_layers(n_layers - 1, first, self.weight_scale, table.rows.scaling, rng)
        layers = LinkedLayers(first.theta, first.activation, deep, np.arange(n_layers))
        source, intercept = LinkedSource(table), bool(self.fit_intercept)
        if isinstance(self.alpha, str):
            paths = loo_paths(source, layers, intercept)
            if len(paths) < n_layers:
                raise HiddenOverflowError
            fits = [paths[i].fit() for i in range(n_layers)]
        else:
            fits = fit_ridges(source, layers, float(self.alpha), intercept)
        coef = np.array([fit.coef for fit in fits])
        self._network: RVFLNetwork = RVFLNetwork.of_fits(table.rows, first, deep, coef, intercept)
        self.alpha_ = np.squeeze([fit.alpha for fit in fits])[()]
        if self.verbose:
            print(
                f"{table.totals.n_rows:,} rows, {n_layers} × {width} nodes, alpha = {self.alpha_}"
            )

    @property
    def deep_layers_(self) -> Floats:
        return self._network.deep

    @property
    def coef_(self) -> Floats:
        refuse_feature_selectors(self)
        return np.vstack([*self._network.coef, self._network.direct_coef])


@with_sections(_PARAMETERS + _SECTIONS)
class RVFLRegressor(Regressor, _RVFL):
    """A random vector functional link network, plain or ensemble deep, for numeric targets.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from elmx import RVFLRegressor
    >>> X, y = make_friedman1(1000, random_state=0)
    >>> model = RVFLRegressor(n_hidden=100, n_layers=3, random_state=0).fit(X[:800], y[:800])
    >>> model.score(X[800:], y[800:]) > 0.8
    True
    >>> model.coef_.shape
    (310, 1)
    """


@with_sections(_PARAMETERS + CLASS_WEIGHT + _SECTIONS)
@parameters
class RVFLClassifier(ClassWeighted, _RVFL):
    """A random vector functional link network, plain or ensemble deep, for classes.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from elmx import RVFLClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> RVFLClassifier(random_state=0).fit(X, y).predict(X[::50])
    array([0, 1, 2])
    """
