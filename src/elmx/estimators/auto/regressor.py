"""AutoELM for numeric targets."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from elmx._auto.losses import REGRESSION_LOSSES, Loss
from elmx._typing import Floats
from elmx._utils.column_warning import warn_at_caller
from elmx._utils.docstrings import with_sections
from elmx._utils.outliers import warn_of_huge_targets
from elmx._utils.row_order import warn_of_other_order
from elmx._utils.validation import check_number, check_option
from elmx.estimators._base import parameters
from elmx.estimators._mixins import Regressor
from elmx.estimators.auto.base import AutoELM
from elmx.estimators.auto.docstrings import SECTIONS
from elmx.estimators.auto.targets import EncodedTargets, Settled, check_lengths, require_outputs

_PARAMETERS = """loss : str, default="squared_error"
        Or "absolute_error", "huber", "quantile", "poisson", "gamma" or "tweedie". The last three
        have a log link, so their predictions are positive.
    quantile : float, optional
        For ``loss="quantile"``, which one: between 0 and 1.
    power : float, default=1.5
        For ``loss="tweedie"``: from 1, which is Poisson, to 2, which is gamma."""


@with_sections(
    SECTIONS.format(
        parameters=_PARAMETERS,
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

    def _check_params(self) -> None:
        super()._check_params()
        check_option("loss", self.loss, REGRESSION_LOSSES)
        for name, kind in REGRESSION_LOSSES.items():
            if kind.parameter is None:
                continue
            is_set = getattr(self, kind.parameter) != getattr(AutoELMRegressor, kind.parameter)
            if is_set or name == self.loss:
                self._loss_named(name)
            # Not an error, since a search over the losses sets these for them all.
            if is_set and name != self.loss:
                message = f'{kind.parameter} has no effect with loss="{self.loss}".'
                warn_at_caller(UserWarning(f'{message} Set loss="{name}".'))

    def _loss_named(self, name: str) -> Loss:
        """With the estimator's parameter for it, which is checked here."""
        kind = REGRESSION_LOSSES[name]
        if kind.parameter is None:
            return kind()
        value = getattr(self, kind.parameter)
        check_number(kind.parameter, value, below=kind.parameter_below)
        return kind(**{kind.parameter: float(value)})

    def _targets(self, y: Any, weights: Floats, settled: Settled | None) -> EncodedTargets:
        is_training = settled is None
        targets, _ = self._encode_targets(y, reset=is_training)
        check_lengths(len(targets), weights)
        loss = self._loss_named(self.loss) if settled is None else settled.loss
        if is_training:
            require_outputs(len(targets), targets.shape[1], "outputs")
        by_output = np.ascontiguousarray(targets.T)
        loss.check_targets(by_output, weights, is_training)
        if is_training and loss.link.is_identity and not loss.is_robust:
            warn_of_huge_targets(targets, weights)
        return EncodedTargets(by_output, weights, loss)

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
        model = self._fitted_model()
        check_number("coverage", coverage, below=1)
        bounds = self._map_rows(X, model.interval_predictor(coverage))
        return bounds[:, 0] if self._flat_target else bounds

    def predict_quantiles(self, X: Any, quantiles: ArrayLike) -> Floats:
        """Several quantiles of the targets of X, from the same fit as the intervals.

        They never cross, and are never negative for a target that never was.

        Parameters
        ----------
        X : data frame, array-like, list of dicts or sparse matrix of shape (n_rows, n_features)
        quantiles : array-like of shape (n_quantiles,)
            Each between 0 and 1.

        Returns
        -------
        ndarray of shape (n_rows, n_quantiles) or (n_rows, n_outputs, n_quantiles)

        Examples
        --------
        >>> import elmx
        >>> from sklearn.datasets import make_friedman1
        >>> X, y = make_friedman1(300, random_state=0)
        >>> model = elmx.AutoELMRegressor(effort="fast", random_state=0).fit(X, y)
        >>> model.predict_quantiles(X[:5], [0.1, 0.5, 0.9]).shape
        (5, 3)
        """
        model, levels = self._fitted_model(), np.atleast_1d(quantiles)
        if levels.ndim != 1 or not len(levels):
            raise ValueError(f"quantiles must be a list of numbers; got {quantiles!r}.")
        for level in levels.tolist():
            check_number("Each of the quantiles", level, below=1)
        found = self._map_rows(X, model.quantile_predictor(levels.astype(np.float64)))
        return found[:, 0] if self._flat_target else found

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
        warn_of_other_order(X, y=y, sample_weight=sample_weight)
        predictions = self._map_outputs(X, np.transpose).T
        targets = self._checked_targets(
            y, sample_weight, predictions.shape[1], Settled(self._model.loss)
        )
        return self._model.error(targets.y, predictions, targets.weights)
