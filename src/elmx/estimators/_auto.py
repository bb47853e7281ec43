"""AutoELM: a self-tuning ensemble of closed-form networks, for raw tables."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.validation import check_is_fitted

from elmx._auto import losses
from elmx._auto.columns import Columns
from elmx._auto.ensemble import Ensemble
from elmx._auto.intervals import fit_intervals
from elmx._auto.training import Training
from elmx._typing import Floats, Indices
from elmx._utils.column_warning import warn_at_caller
from elmx._utils.docstrings import with_sections
from elmx._utils.outliers import warn_of_huge_targets
from elmx._utils.parallel import Workers
from elmx._utils.validation import check_number, check_option, check_weights, require_memory
from elmx.estimators._auto_base import AutoELM
from elmx.estimators._base import parameters
from elmx.estimators._mixins import Classifier, Regressor

_ERROR_NAMES = {
    "squared_error": "root mean squared error",
    "absolute_error": "mean absolute error",
    "huber": "mean Huber loss",
    "quantile": "mean pinball loss",
    "poisson": "mean Poisson deviance",
    "gamma": "mean gamma deviance",
    "tweedie": "mean Tweedie deviance",
}
# The engine holds about this many float64 numbers for each row and output.
_VALUES_PER_TARGET = 12

_SECTIONS = """
    Each member is one hidden layer whose output weights come from linear solves. Radial nodes are
    centred on training rows, so a fitted model can hold rounded copies of them all.

    Parameters
    ----------
    effort : {{"fast", "balanced", "best"}}, default="balanced"
        How many members to try, and how large.
    time_limit : float, optional
        Seconds after which the best blend so far is kept. Reading the table and one small member
        always finish. A fit that meets the limit is not reproducible.
    categorical_features : "auto", or a list of names, positions or booleans, default="auto"
        Columns to treat as categories whatever they hold, such as codes written as numbers.
    text_features : "auto", None, or a list of names, positions or booleans, default="auto"
        The columns to read as words. "auto" takes those that hold phrases whose words recur.
    monotonic_cst : dict or array-like of shape (n_features,), optional
        1 for a column with which the prediction must never fall, −1 for never rise, and 0 for
        neither. A dict's keys are names or positions. With two classes, it applies to the second
        one's probability, and more classes are refused.
    random_state : int, Generator, RandomState or None, default=None
    n_jobs : int, optional
        Threads to use; by default, every core allowed. The model does not depend on it.
    verbose : int, default=0
        Above 0, show a progress bar with the blend's held-out loss.
    {parameters}

    Attributes
    ----------
    estimated_error_ : float
        The error to expect on new rows, from the held-out ones. It is {error}.
    baseline_error_ : float or None
        The error of the best constant on those same rows. None for a model of release 0.1.
    error_name_ : str
        What those two measure, in words.
    feature_importances_ : ndarray of shape (n_features,)
        Permutation importance, measured on the predictions, as shares that add up to 1.
    encoder_ : elmx.preprocessing.TableEncoder or None
        Its `column_kinds_` tells how each column was read. None for a sparse X.
    {attributes}
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only if X had string column names.

    References
    ----------
    Friedman, "Multivariate adaptive regression splines", Annals of Statistics, 1991.

    Huang, Chen and Siew, "Universal approximation using incremental constructive feedforward
    networks with random hidden nodes", IEEE Transactions on Neural Networks, 2006.
"""
_REGRESSOR_PARAMETERS = """loss : str, default="squared_error"
        Or "absolute_error", "huber", "quantile", "poisson", "gamma" or "tweedie". The last three
        have a log link, so their predictions are positive.
    quantile : float, optional
        For ``loss="quantile"``, which one: between 0 and 1.
    power : float, default=1.5
        For ``loss="tweedie"``: from 1, which is Poisson, to 2, which is gamma."""
_CLASSIFIER_PARAMETERS = """class_weight : dict or "balanced", optional
        What each class's rows count for, as in scikit-learn. The probabilities are then those of
        a table in which the classes are that much commoner."""


def _check_lengths(n_targets: int, weights: Floats) -> None:
    if n_targets != len(weights):
        raise ValueError(
            f"X and y have inconsistent numbers of samples: {len(weights)} and {n_targets}."
        )


@with_sections(
    _SECTIONS.format(
        parameters=_REGRESSOR_PARAMETERS,
        error="the mean loss\n        or, for the squared error, its root",
        attributes="n_outputs_ : int",
    )
)
@parameters
class AutoELMRegressor(Regressor, AutoELM):
    """A self-tuning ensemble for raw tables, with one or many numeric targets.

    Examples
    --------
    >>> import elmx
    >>> from sklearn.datasets import make_friedman1
    >>> X, y = make_friedman1(400, random_state=0)
    >>> model = elmx.AutoELMRegressor(effort="fast", random_state=0).fit(X[:300], y[:300])
    >>> model.score(X[300:], y[300:]) > 0.9
    True
    >>> model.predict_interval(X[300:]).shape
    (100, 2)
    """

    loss: str = "squared_error"
    quantile: float | None = None
    power: float = 1.5

    _saved_as: ClassVar = {"intervals": "_intervals"}

    def _check_params(self) -> None:
        super()._check_params()
        check_option("loss", self.loss, _ERROR_NAMES)
        if self.loss == "quantile" or self.quantile is not None:
            check_number("quantile", self.quantile, below=1)
        check_number("power", self.power)
        if not 1 <= self.power <= 2:
            raise ValueError(f"power must be from 1 to 2; got {self.power!r}.")
        # Not an error, since a search over the losses sets these for them all.
        for name, default, loss in (("quantile", None, "quantile"), ("power", 1.5, "tweedie")):
            if getattr(self, name) != default and self.loss != loss:
                message = f'{name} has no effect with loss="{self.loss}". Set loss="{loss}".'
                warn_at_caller(UserWarning(message))

    def _make_loss(self) -> losses.Loss:
        self.error_name_ = _ERROR_NAMES[self.loss]
        if self.loss in ("absolute_error", "quantile"):
            return losses.Pinball(float(self.quantile or 0.5) if self.loss == "quantile" else 0.5)
        if power := {"poisson": 1.0, "gamma": 2.0, "tweedie": float(self.power)}.get(self.loss):
            return losses.Tweedie(power)
        return losses.Huber() if self.loss == "huber" else losses.SquaredError()

    def _targets(self, y: Any, weights: Floats, reset: bool) -> tuple[Floats, None, Floats]:
        targets = self._encode_targets(y, reset)[0]
        _check_lengths(len(targets), weights)
        if reset:
            require_memory(
                _VALUES_PER_TARGET * targets.size, f"Fitting {targets.shape[1]:,} outputs"
            )
            self._loss = self._make_loss()
        if isinstance(self._loss, losses.Tweedie):
            _check_support(targets, weights, self._loss.power, reset)
        elif reset and not self._loss.robust:
            warn_of_huge_targets(targets, weights)
        return np.ascontiguousarray(targets.T), None, weights

    def _error(
        self, ensemble: Ensemble, y: NDArray[Any], scores: NDArray[Any], weights: Floats
    ) -> float:
        loss, largest = ensemble.loss, ensemble.scale.max()
        pairs = zip(
            np.asarray(y, np.float64)[:, None], np.asarray(scores, np.float64)[:, None], strict=True
        )
        means = np.array([loss.mean(target, own, weights) for target, own in pairs])
        # In units of the largest output, so that a square cannot overflow.
        mean = max(float(np.mean(means * (ensemble.scale / largest) ** loss.degree)), 0)
        if isinstance(loss, losses.SquaredError):
            return math.sqrt(2 * mean) * float(largest)
        is_halved = (
            isinstance(loss, losses.Tweedie) or self.error_name_ == _ERROR_NAMES["absolute_error"]
        )
        return (1 + is_halved) * mean * float(largest**loss.degree)

    def _finish(self, training: Training, rng: np.random.Generator, workers: Workers) -> None:
        self._intervals = fit_intervals(training, rng, workers)

    def predict(self, X: Any) -> Floats:
        """Predict the targets of X, in their own units and in the shape that `fit` saw.

        Parameters
        ----------
        X : data frame, array-like, list of dicts or sparse matrix of shape (n_rows, n_features)

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, n_outputs)
        """
        return self._map_outputs(X, lambda outputs: outputs[0] if self._flat_target else outputs.T)

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Floats:
        """Conformal intervals for the targets of X.

        They are wider where the errors are larger, and lopsided where the errors are. A target
        that was never negative gets no negative bound.

        Parameters
        ----------
        X : data frame, array-like, list of dicts or sparse matrix of shape (n_rows, n_features)
        coverage : float, default=0.9
            The share of rows like the held-out ones whose target they should hold.

        Returns
        -------
        ndarray of shape (n_rows, 2) or (n_rows, n_outputs, 2)
            The lower and upper bounds.
        """
        check_is_fitted(self)
        check_number("coverage", coverage, below=1)
        if old := self._format1 and self._format1.residuals:
            bounds = self._map_outputs(X, lambda outputs: old.bounds(outputs, coverage))
        else:
            ensemble, quantiles = self._ensemble, self._intervals.quantiles(coverage)

            def predict(columns: Columns) -> Floats:
                binned = ensemble.binned(columns)
                return self._intervals.bounds(
                    ensemble.from_scores(ensemble.scores(binned)), binned[0], quantiles
                )

            bounds = self._map_rows(X, predict)
        return bounds[:, 0] if self._flat_target else bounds

    def error(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """The error on these rows, in the measure of `estimated_error_`.

        Parameters
        ----------
        X : data frame, array-like, list of dicts or sparse matrix of shape (n_rows, n_features)
        y : array-like of shape (n_rows,) or (n_rows, n_outputs)
        sample_weight : array-like of shape (n_rows,), optional

        Returns
        -------
        float
        """
        predictions = self._map_outputs(X, np.transpose).T
        targets, _, weights = self._checked_targets(
            y, sample_weight, predictions.shape[1], reset=False
        )
        ensemble = self._ensemble
        if old := self._format1 and self._format1.ensemble:
            ensemble = Ensemble(self._loss, (), old.center, old.center, old.scale)
        scores, used = ensemble.standardised(predictions), weights > 0
        scores = np.log(scores) if self._loss.link == "log" else scores
        return self._error(
            ensemble, ensemble.standardised(targets)[:, used], scores[:, used], weights[used]
        )


def _check_support(targets: Floats, weights: Floats, power: float, is_training: bool) -> None:
    name = {1: "Poisson", 2: "gamma"}.get(int(power) if power.is_integer() else 0, "Tweedie")
    outside = ((targets <= 0) if power == 2 else (targets < 0)) & (weights > 0)[:, None]
    if outside.any():
        row, output = np.argwhere(outside)[0]
        needed = "positive targets" if power == 2 else "targets that are not negative"
        advice = ' Use loss="tweedie" for amounts that can be zero.' * (not targets[row, output])
        raise ValueError(
            f"The {name} loss needs {needed}, but y is {targets[row, output]:g} "
            f"in row {row} (counting from 0).{advice}"
        )
    if is_training and not (weights @ targets).all():
        raise ValueError(f"The {name} loss needs a positive target, but y is zero in every row.")


@with_sections(
    _SECTIONS.format(
        parameters=_CLASSIFIER_PARAMETERS,
        error="the share\n        misclassified",
        attributes="classes_ : ndarray of shape (n_classes,)",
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
    """

    class_weight: Mapping[Any, float] | str | None = None

    _saved_as: ClassVar = {"class_weights": "_class_weights"}

    def _make_loss(self) -> losses.Loss:
        self.error_name_ = "share misclassified"
        return losses.BinaryLogLoss() if len(self.classes_) == 2 else losses.MultinomialLogLoss()

    def _targets(
        self, y: Any, weights: Floats, reset: bool
    ) -> tuple[NDArray[Any], Indices, Floats]:
        labels, n_classes = self._encode_targets(y, reset)
        _check_lengths(len(labels), weights)
        if reset:
            require_memory(
                _VALUES_PER_TARGET * len(labels) * n_classes, f"Fitting {n_classes:,} classes"
            )
            self._loss, self._class_weights = (
                self._make_loss(),
                self._weigh_classes(labels, weights),
            )
            constraints = self.monotonic_cst
            signs = list(constraints.values()) if isinstance(constraints, Mapping) else constraints
            if n_classes > 2 and np.any(signs):
                raise ValueError(
                    f"monotonic_cst needs two classes, but y has {n_classes}: "
                    "with more, one probability rising says nothing of the others."
                )
        # Two classes need only the second one's line.
        one_hot = labels == np.arange(n_classes == 2, n_classes)[:, None]
        return one_hot.astype(np.float32), labels, weights * self._class_weights[labels]

    def _weigh_classes(self, labels: Indices, weights: Floats) -> Floats:
        if not isinstance(self.class_weight, Mapping):
            check_option(
                "class_weight, unless it is a dict,", self.class_weight, ["balanced", None]
            )
            totals = np.bincount(labels, weights)
            return (
                np.ones(len(totals))
                if self.class_weight is None
                else totals.mean() / np.where(totals > 0, totals, 1)
            )
        found = compute_class_weight(
            dict(self.class_weight), classes=self.classes_, y=self.classes_
        )
        checked = check_weights(found, len(found), "class_weight")
        assert checked is not None
        return checked

    def _labels(self, lines: NDArray[Any], threshold: float) -> Indices:
        """The class with the largest line. A single line stands for the second of two."""
        return (
            (lines[0] > threshold).astype(np.intp)
            if len(self.classes_) == 2
            else lines.argmax(axis=0)
        )

    def _error(
        self, ensemble: Ensemble, y: NDArray[Any], scores: NDArray[Any], weights: Floats
    ) -> float:
        return float(
            np.average(
                self._labels(scores, 0) != self._labels(y, 0.5), weights=weights.astype(np.float64)
            )
        )

    def _shown_loss(
        self, ensemble: Ensemble, y: NDArray[Any], scores: NDArray[Any], weights: NDArray[Any]
    ) -> float:
        return ensemble.loss.mean(y, scores, weights)

    def _own_weights(self, y: NDArray[Any], weights: NDArray[Any]) -> Floats:
        return (
            weights
            / np.where(self._class_weights > 0, self._class_weights, 1)[self._labels(y, 0.5)]
        )

    def _own_baseline(self, scores: NDArray[Any]) -> NDArray[Any]:
        shifts = np.log(np.where(self._class_weights > 0, self._class_weights, 1))
        return scores - (np.diff(shifts) if len(shifts) == 2 else shifts)[:, None]

    def _proba(self, outputs: Floats) -> Floats:
        by_class = np.concatenate([1 - outputs, outputs]) if len(self.classes_) == 2 else outputs
        calibration = self._format1 and self._format1.calibration
        return (calibration(by_class) if calibration else by_class).T

    def predict(self, X: Any) -> NDArray[Any]:
        """Predict the class of each row of X.

        Parameters
        ----------
        X : data frame, array-like, list of dicts or sparse matrix of shape (n_rows, n_features)

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        return self._map_outputs(
            X, lambda outputs: self.classes_[self._proba(outputs).argmax(axis=1)]
        )

    def predict_proba(self, X: Any) -> Floats:
        """Calibrated probabilities, one column per entry of `classes_`.

        Parameters
        ----------
        X : data frame, array-like, list of dicts or sparse matrix of shape (n_rows, n_features)

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
        """
        return self._map_outputs(X, self._proba)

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
