"""AutoELM for classes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.class_weight import compute_class_weight

from elmx._auto.losses import class_loss
from elmx._auto.review.scores import check_threshold_metric, probabilities
from elmx._typing import Floats, Indices
from elmx._utils.docstrings import with_sections
from elmx._utils.validation import check_number, check_option, check_weights
from elmx.estimators._base import parameters
from elmx.estimators._mixins import Classifier
from elmx.estimators.auto.base import AutoELM
from elmx.estimators.auto.docstrings import SECTIONS
from elmx.estimators.auto.targets import EncodedTargets, Settled, check_lengths, require_outputs

_PARAMETERS = """class_weight : dict or "balanced", optional
        What each class's rows count for, as in scikit-learn. The probabilities are then those of
        a table in which the classes are that much commoner.
    threshold : float or str, optional
        For two classes, the probability above which the second is predicted; by default 0.5. Or
        scikit-learn's name of a metric, such as "f1", to choose it for on the held-out rows."""


@with_sections(
    SECTIONS.format(
        parameters=_PARAMETERS,
        error="the share\n        misclassified",
        attributes="classes_ : ndarray of shape (n_classes,)\n    threshold_ : float or None\n"
        "        The threshold in use. None for more than two classes.",
    )
)
@parameters
class AutoELMClassifier(Classifier, AutoELM):
    """A self-tuning ensemble for raw tables, with calibrated probabilities for the classes.

    Examples
    --------
    >>> import elmx
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = elmx.AutoELMClassifier(effort="fast", random_state=0).fit(X, y)
    >>> model.predict(X[:2])
    array([0, 0])
    >>> model.estimated_error_ < 0.1
    True
    >>> tuned = elmx.AutoELMClassifier(effort="fast", threshold="f1").fit(X, y == 2)
    >>> 0 < tuned.threshold_ < 1
    True
    """

    class_weight: Mapping[Any, float] | str | None = None
    threshold: float | str | None = None

    @property
    def threshold_(self) -> float | None:
        model = self._fitted_model()
        return model.threshold if len(self.classes_) == 2 else None

    def _check_params(self) -> None:
        super()._check_params()
        if isinstance(self.threshold, str):
            check_threshold_metric(self.threshold)
        else:
            check_number("threshold", self.threshold, below=1, options=[None])

    def _threshold_setting(self) -> float | str:
        return self.threshold if isinstance(self.threshold, str) else float(self.threshold or 0.5)

    def _targets(self, y: Any, weights: Floats, settled: Settled | None) -> EncodedTargets:
        labels, n_classes = self._encode_targets(y, reset=settled is None)
        check_lengths(len(labels), weights)
        class_weights: Floats | None
        if settled is None:
            require_outputs(len(labels), n_classes, "classes")
            loss, class_weights = class_loss(n_classes), self._weigh_classes(labels, weights)
            self._check_constraints(n_classes)
        else:
            loss, class_weights = settled.loss, settled.class_weights
        # Of two classes, only the second needs an output.
        outputs = np.arange(1 if n_classes == 2 else 0, n_classes)
        one_hot = (labels == outputs[:, None]).astype(np.float32)
        if class_weights is not None:
            weights = weights * class_weights[labels]
        return EncodedTargets(one_hot, weights, loss, labels, class_weights)

    def _check_constraints(self, n_classes: int) -> None:
        constraints = self.monotonic_cst
        signs = list(constraints.values()) if isinstance(constraints, Mapping) else constraints
        if n_classes > 2 and self.threshold is not None:
            raise ValueError(f"threshold needs two classes, but y has {n_classes}.")
        if n_classes > 2 and np.any(signs):
            raise ValueError(
                f"monotonic_cst needs two classes, but y has {n_classes}: "
                "with more, one probability rising says nothing of the others."
            )

    def _weigh_classes(self, labels: Indices, weights: Floats) -> Floats:
        if isinstance(self.class_weight, Mapping):
            given, classes = dict(self.class_weight), self.classes_
            found = compute_class_weight(given, classes=classes, y=classes)
            checked = check_weights(found, len(found), "class_weight")
            assert checked is not None
            return checked
        check_option("class_weight, unless it is a dict,", self.class_weight, ["balanced", None])
        totals = np.bincount(labels, weights)
        if self.class_weight is None:
            return np.ones(len(totals))
        return totals.mean() / np.where(totals > 0, totals, 1)

    def predict(self, X: Any) -> NDArray[Any]:
        """Predict the class of each row of X.

        Parameters
        ----------
        X : data frame, array-like, list of dicts or sparse matrix of shape (n_rows, n_features)

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        return self._map_outputs(X, lambda outputs: self.classes_[self._model.labels(outputs)])

    def predict_proba(self, X: Any) -> Floats:
        """Calibrated probabilities, one column per entry of `classes_`.

        Parameters
        ----------
        X : data frame, array-like, list of dicts or sparse matrix of shape (n_rows, n_features)

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
        """
        return self._map_outputs(X, lambda outputs: probabilities(outputs, len(self.classes_)))

    def error(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """The share of these rows that is misclassified, as `estimated_error_` measures it.

        Parameters
        ----------
        X : data frame, array-like, list of dicts or sparse matrix of shape (n_rows, n_features)
        y : array-like of shape (n_rows,)
        sample_weight : array-like of shape (n_rows,), optional

        Returns
        -------
        float
        """
        return 1 - float(self.score(X, y, sample_weight))
