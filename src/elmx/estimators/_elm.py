"""One random hidden layer with ridge output weights."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from elmx._data.row_source import RowSource
from elmx._data.row_weights import class_totals, decay_after
from elmx._kernels.inputs import Layers, Rows
from elmx._kernels.outputs import all_finite
from elmx._layers.pruning import pruned_layer
from elmx._solvers.ridge import RidgeFit, fit_ridge
from elmx._typing import Floats, Indices
from elmx._utils.docstrings import with_sections
from elmx._utils.parallel import Workers
from elmx._utils.validation import check_class_count, check_flag
from elmx.estimators._base import parameters
from elmx.estimators._incremental import IncrementalELM
from elmx.estimators._mixins import Regressor, check_labels
from elmx.estimators._ridge import CLASS_WEIGHT, RIDGE_PARAMETERS, ClassWeighted

_PARAMETERS = f"""{RIDGE_PARAMETERS}\
    prune : bool, default=False
        Whether to rank the nodes and keep as many as leave-one-out chooses, as OP-ELM does.
    forgetting_factor : float, default=1.0
        In `partial_fit`, each row multiplies the weights of all earlier rows by this. The model
        then remembers about ``1 / (1 − forgetting_factor)`` rows. `fit` ignores it.
"""
_SECTIONS = """
    Attributes
    ----------
    n_hidden_ : int
        The number of nodes, after any pruning.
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

    Liang, Huang, Saratchandran and Sundararajan, "A fast and accurate online sequential learning
    algorithm for feedforward networks", IEEE Transactions on Neural Networks, 2006.

    Miche et al., "OP-ELM: Optimally pruned extreme learning machine", IEEE Transactions on Neural
    Networks, 2010.
"""
# Up to this many values, a batch's targets are checked without scikit-learn, which is slower.
_FEW_TARGETS = 64


@parameters
class _ELM(IncrementalELM):
    prune: bool = False

    def _check_params(self) -> None:
        super()._check_params()
        check_flag("prune", self.prune)

    def _fit_layer(self, table: RowSource, layer: Layers) -> tuple[Layers, RidgeFit]:
        layer, fit = super()._fit_layer(table, layer)
        if not self.prune:
            return layer, fit
        # The kept nodes were picked on these rows, so leave-one-out would now ask too little ridge.
        layer = pruned_layer(table, layer, fit)
        return layer, fit_ridge(table, layer, fit.alpha, fit.sums.intercept)

    def _takes_width(self) -> bool:
        return super()._takes_width() or (self.prune and int(self.n_hidden) > self.n_hidden_)


def _few_values(y: Any) -> NDArray[Any] | None:
    """y as an array, if it is a short array or a list of one plain value."""
    if type(y) is list and len(y) == 1 and np.isscalar(y[0]):
        return np.asarray(y)
    return y if type(y) is np.ndarray and y.ndim and 0 < y.size <= _FEW_TARGETS else None


@with_sections(_PARAMETERS + _SECTIONS)
class ELMRegressor(Regressor, _ELM):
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

    def _encode_targets(self, y: Any, reset: bool) -> tuple[Floats, int]:
        values = None if reset or self._target_unit else _few_values(y)
        if (
            values is not None
            and values.dtype.kind in "fiu"
            and values.shape[1:] == self.__elmx_row_shape__()
            and all_finite(values)
        ):
            return values.astype(np.float64).reshape(len(values), -1), 0
        return super()._encode_targets(y, reset)

    def partial_fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        """Add a batch of rows, or one row. The result equals one fit on all the rows so far.

        The first batch fixes the scaling and the hidden layer. After it, ``alpha="loo"``
        means generalised cross-validation, because the earlier rows are gone. Short batches
        take time quadratic in the nodes, and choose the penalty again only now and then.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
        y : array-like of shape (n_rows,) or (n_rows, n_outputs)
        sample_weight : array-like of shape (n_rows,), optional

        Returns
        -------
        self
        """
        with self._all_or_nothing():
            self._partial_fit(X, y, sample_weight)
        return self


@with_sections(_PARAMETERS + CLASS_WEIGHT + _SECTIONS)
@parameters
class ELMClassifier(ClassWeighted, _ELM):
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

    _saved_as: ClassVar = {"class_totals": "_class_totals"}

    def _known_indices(self, y: Any) -> Indices | None:
        """The class indices of a few labels, if they plainly are all known."""
        labels = _few_values(y)
        if labels is None or labels.ndim > 1 or labels.dtype.kind != self.classes_.dtype.kind:
            return None
        if labels.dtype == object and not all(type(label) is str for label in labels):
            return None
        indices = self.classes_.searchsorted(labels)
        return indices if (self.classes_.take(indices, mode="clip") == labels).all() else None

    def _encode_targets(self, y: Any, reset: bool) -> tuple[Indices, int]:
        if not reset and (indices := self._known_indices(y)) is not None:
            return indices, len(self.classes_)
        return super()._encode_targets(y, reset)

    def _weighted(self, table: RowSource) -> RowSource:
        self._class_totals = None if self.class_weight is None else class_totals(table)
        return super()._weighted(table)

    def _weighted_batch(self, rows: Rows, is_first: bool) -> Rows:
        earlier = None if is_first else self._class_totals
        if self.class_weight is None:
            self._class_totals = None
            return rows
        batch = RowSource(rows, Workers())
        totals = class_totals(batch)
        if earlier is not None:
            totals += decay_after(len(rows), self.forgetting_factor) * earlier
        self._class_totals = totals
        return self._weighted_by(batch, totals, more_to_come=True).rows

    def partial_fit(
        self,
        X: Any,
        y: Any,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Add a batch of rows, as `ELMRegressor.partial_fit` does.

        ``class_weight="balanced"`` weighs each batch by the classes' shares of the rows so far.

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
            if self.__sklearn_is_fitted__() and self._known_indices(y) is None:
                self._add_classes(check_labels(y))
            self._partial_fit(X, y, sample_weight)
            if classes is not None and self._known_indices(classes) is None:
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

        with Workers(1):  # This holds BLAS at one thread.
            network, sums = self._network, self._sums.row_sums()
        square, targets = np.split(np.tril(sums.matrix), [sums.matrix.shape[1]])
        self._sums = replace(sums, matrix=np.vstack([square, widened(targets.T).T]))
        self._network = replace(
            network, coef=widened(network.coef), intercept=widened(network.intercept)
        )
        if self._class_totals is not None:
            self._class_totals = widened(self._class_totals)
        self.classes_ = classes
