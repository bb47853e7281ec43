"""Turn an estimator of target matrices into a regressor or a classifier."""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.utils import assert_all_finite, check_array, column_or_1d, get_tags
from sklearn.utils.multiclass import check_classification_targets

from elmx._layers.network import SoftCutoff
from elmx._typing import Floats, Indices, Matrix
from elmx._utils.feature_names import in_fitted_order, target_names
from elmx._utils.parallel import even_slices
from elmx._utils.row_order import warn_of_other_order
from elmx._utils.time_units import refuse_nat, target_counts
from elmx._utils.validation import check_class_count, unmasked
from elmx.estimators._base import Estimator

_PIECE_VALUES = 1 << 19
as_probabilities = SoftCutoff()


class Regressor(MultiOutputMixin, RegressorMixin, Estimator):
    """The outputs are the predictions."""

    _saved_as: ClassVar = {
        "flat_target": "_flat_target",
        "target_unit": "_target_unit",
        "target_names": "_target_names",
    }

    def _encode_targets(self, y: Any, reset: bool) -> tuple[Floats, int]:
        if reset:
            self._target_names = target_names(y)
        y = in_fitted_order(y, self._target_names)
        y, unit = target_counts(unmasked(y), "" if reset else vars(self).get("_target_unit", ""))
        values = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y", estimator=self)
        if not get_tags(self).target_tags.multi_output:
            values = column_or_1d(values, warn=True)
        targets = values.reshape(len(values), -1)
        if reset:
            self.n_outputs_, self._flat_target = targets.shape[1], values.ndim == 1
            self._target_unit = unit
        elif targets.shape[1] != self.n_outputs_:
            raise ValueError(
                f"y has {targets.shape[1]} outputs, but was fitted with {self.n_outputs_}."
            )
        return targets, 0

    def __elmx_row_shape__(self) -> tuple[int, ...]:
        return () if self._flat_target else (self.n_outputs_,)

    def _per_output(self, values: NDArray[Any]) -> Any:
        return values[..., 0][()] if self._flat_target else values

    def predict(self, X: Any) -> Floats:
        """Predict the targets of X, in their own units and in the shape that `fit` saw.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, n_outputs)
        """
        return self._per_output(self._outputs(self._check_input(X)))

    def score(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """The coefficient of determination, R², of the predictions for X.

        Parameters
        ----------
        X : as `predict` takes it
        y : as `fit` takes it
        sample_weight : array-like of shape (n_rows,), optional

        Returns
        -------
        float
        """
        warn_of_other_order(X, y=y, sample_weight=sample_weight)
        y = in_fitted_order(y, vars(self).get("_target_names", []))
        counts = target_counts(y, vars(self).get("_target_unit", ""))[0]
        return float(super().score(X, counts, sample_weight))


def check_labels(y: Any) -> NDArray[Any]:
    labels = np.asarray(unmasked(y))
    # NumPy would write a number or a NaN in a list of text as more text.
    if labels.dtype.kind == "U" and not isinstance(y, np.ndarray):
        labels = np.asarray(y, dtype=object)
    labels = column_or_1d(labels, warn=True)
    if labels.dtype == object:
        kinds = set(map(type, labels))
        if not all(issubclass(kind, str) for kind in kinds):
            if not all(issubclass(kind, int | float | np.number | np.bool_) for kind in kinds):
                found = ", ".join(sorted(kind.__name__ for kind in kinds))
                raise ValueError(
                    "Unknown label type: y must be all text or all numbers, with no NaN or "
                    f"other blank; it holds {found}."
                )
            labels = np.array(labels.tolist())
    refuse_nat(labels)
    assert_all_finite(labels, input_name="y")
    check_classification_targets(labels)
    return labels


def label_indices(classes: NDArray[Any], labels: NDArray[Any]) -> Indices:
    indices = {label: i for i, label in enumerate(classes.tolist())}
    distinct = np.unique(labels)
    if unknown := [label for label in distinct.tolist() if label not in indices]:
        raise ValueError(f"y has classes that the model was not fitted on: {unknown[:10]}.")
    return np.array([indices[label] for label in distinct.tolist()])[
        np.searchsorted(distinct, labels)
    ]


class Classifier(ClassifierMixin, Estimator):
    """There is one output per class, fitted to one-hot targets. The largest wins."""

    def _encode_targets(self, y: Any, reset: bool) -> tuple[Indices, int]:
        labels = check_labels(y)
        if reset:
            self.classes_ = np.unique(labels)
            check_class_count(self.classes_)
        return label_indices(self.classes_, labels), len(self.classes_)

    def _probabilities(self, outputs: Floats) -> Floats:
        return outputs if self._network.vote else as_probabilities(outputs)

    def _pieces(self, X: Matrix) -> list[tuple[slice, Matrix]]:
        """X in pieces, so that the outputs of all the classes never exist for all the rows."""
        parts = even_slices(X.shape[0], max(4096, _PIECE_VALUES // len(self.classes_)))
        return [(part, X if len(parts) == 1 else X[part]) for part in parts]

    def predict(self, X: Any) -> NDArray[Any]:
        """Predict the class of each row of X.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        X = self._check_input(X)
        labels = np.empty(X.shape[0], self.classes_.dtype)
        for part, piece in self._pieces(X):
            labels[part] = self.classes_[self._outputs(piece).argmax(axis=1)]
        return labels

    def predict_proba(self, X: Any) -> Floats:
        """One column per entry of `classes_`. Rows sum to 1, and the largest is the prediction.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
        """
        X = self._check_input(X)
        probabilities = np.empty((X.shape[0], len(self.classes_)))
        for part, piece in self._pieces(X):
            probabilities[part] = self._probabilities(self._outputs(piece))
        return probabilities

    def score(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """The share of the rows of X whose class is predicted correctly.

        Parameters
        ----------
        X : as `predict` takes it
        y : as `fit` takes it
        sample_weight : array-like of shape (n_rows,), optional

        Returns
        -------
        float
        """
        warn_of_other_order(X, y=y, sample_weight=sample_weight)
        # scikit-learn's metrics refuse numbers and booleans that are held as objects.
        labels = check_labels(y) if np.asarray(y).dtype == object else y
        return float(super().score(X, labels, sample_weight))
