"""An ELM's hidden layer alone, as a transformer."""

from __future__ import annotations

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from elmx._data.row_source import RowSource
from elmx._data.scaling import input_scaling
from elmx._kernels.inputs import Rows
from elmx._layers.hidden import draw_layers
from elmx._layers.network import hidden_matrix
from elmx._layers.widths import ELM_WIDTH
from elmx._solvers.spectrum import HiddenOverflowError
from elmx._typing import Floats
from elmx._utils.parallel import Workers
from elmx._utils.validation import check_count, check_weights, make_rng, require_memory
from elmx.estimators._base import RandomLayerEstimator, parameters


@parameters
class HiddenLayer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, RandomLayerEstimator):
    """Scale the inputs and pass them through random nodes, so that any model can be the readout.

    With the same settings and `random_state`, the nodes are those of `ELMRegressor`.

    Parameters
    ----------
    n_hidden : int or "auto", default="auto"
        The number of nodes. "auto" is the greater of 8·√rows and 4·columns, from 100 to 1,000.
    activation, activation_params, weight_scale, scaling, random_state, n_jobs, verbose
        As in `ELMRegressor`.

    Attributes
    ----------
    n_hidden_ : int
    hidden_weights_ : ndarray of shape (n_features, n_hidden)
        They apply to the scaled inputs.
    hidden_biases_ : ndarray of shape (n_hidden,)

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn.pipeline import make_pipeline
    >>> from elmx import HiddenLayer
    >>> X, y = load_iris(return_X_y=True)
    >>> model = make_pipeline(HiddenLayer(n_hidden=50, random_state=0), LogisticRegression())
    >>> model.fit(X, y)[0].transform(X).shape
    (150, 50)
    >>> model.predict(X[:2])
    array([0, 0])
    """

    n_hidden: int | str = "auto"
    weight_scale: float | str = "auto"
    scaling: str | None = "robust"

    _fits_from_sums = False
    _saved_as: ClassVar = {
        "scaling": "_input_scaling",
        "layer": "_layer",
        "sklearn_output_config": "_sklearn_output_config",
    }

    def _check_params(self) -> None:
        super()._check_params()
        check_count("n_hidden", self.n_hidden, options=["auto"])

    def fit(self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Learn the scaling of X, dense or sparse, and draw the nodes. y is not used."""
        self._check_params()
        with self._all_or_nothing(), Workers(self.n_jobs) as workers:
            X = self._check_features(X, reset=True)
            weights = check_weights(sample_weight, X.shape[0])
            index = None if weights is None else np.flatnonzero(weights)
            table = RowSource(Rows(X, weights=weights, index=index), workers)
            self._input_scaling = input_scaling(self.scaling, table)
            shape = len(table.rows), int(np.count_nonzero(self._input_scaling.factor))
            width = ELM_WIDTH.for_shape(*shape) if self.n_hidden == "auto" else int(self.n_hidden)
            self.n_hidden_ = width
            require_memory(3 * width * (X.shape[1] + 1), f"A layer of {width:,} nodes")
            self._layer = draw_layers(
                1,
                width,
                self._activation(),
                self.weight_scale,
                self._input_scaling,
                make_rng(self.random_state),
            )
        if self.verbose:
            print(f"{len(table.rows):,} rows, {width} nodes")
        return self

    def transform(self, X: Any) -> Floats:
        """The values of the nodes, of shape (n_rows, n_hidden)."""
        X = self._check_input(X)
        hidden = hidden_matrix(Rows(X, self._input_scaling), self._layer, self.n_jobs)
        if not np.isfinite([hidden.min(), hidden.max()]).all():
            raise HiddenOverflowError
        return hidden

    def __elmx_export__(self) -> list[Any]:
        return [self._input_scaling, self._layer]

    @property
    def _n_features_out(self) -> int:
        return self.n_hidden_

    @property
    def hidden_weights_(self) -> Floats:
        return self._layer.theta[0, :-1]

    @property
    def hidden_biases_(self) -> Floats:
        return self._layer.theta[0, -1]
