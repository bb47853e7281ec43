"""scikit-learn's bagging and AdaBoost around plain ELMs.

scikit-learn fits them. Only the members' arrays are kept, so that these models can be saved
like any other.
"""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np
from sklearn import config_context, ensemble
from sklearn.utils import Tags

from elmx._data.row_source import RowSource
from elmx._typing import Floats, Matrix
from elmx._utils.parallel import even_slices
from elmx._utils.validation import check_count, make_rng
from elmx.baselines._docstrings import LEA_PAPER, documented
from elmx.estimators._base import RandomLayerEstimator, parameters
from elmx.estimators._elm import ELMClassifier, ELMRegressor
from elmx.estimators._mixins import Classifier, Regressor, as_probabilities

_documented = documented(
    "ELMRegressor",
    LEA_PAPER,
    """
    n_members : int, default=10
        The number of least-squares ELMs. Boosting may stop at fewer.
    n_hidden : int, default=50
        The number of nodes in each.
    """,
    """
    member_weights_ : ndarray of shape (n_members,)
        How much each member counts.
    """,
)


class _MemberRegressor(ELMRegressor):
    """Its rows and weights are the ensemble's own doing, so it does not warn of them."""

    _check_rows: Any = ELMRegressor._as_rows


class _MemberClassifier(ELMClassifier):
    _check_rows: Any = ELMClassifier._as_rows


@parameters
class _Resampled(RandomLayerEstimator):
    n_members: int = 10

    _fits_from_sums = False
    _ensemble_type: ClassVar[Any]

    _saved_as: ClassVar = {"members": "_members", "columns": "_columns", "n_columns": "_n_columns"}

    def _check_params(self) -> None:
        super()._check_params()
        check_count("n_hidden", self.n_hidden)
        check_count("n_members", self.n_members)

    def _ensemble(self, classify: bool) -> Any:
        settings = self.get_params() | {"random_state": None, "verbose": 0}
        del settings["n_members"]
        member = (_MemberClassifier if classify else _MemberRegressor)(
            alpha=0.0, fit_intercept=False, **settings
        )
        seed = int(make_rng(self.random_state).integers(2**31))
        return self._ensemble_type(member, n_estimators=self.n_members, random_state=seed)

    def _fit_table(self, table: RowSource) -> None:
        rows = table.rows
        targets = rows.pick(rows.targets)
        weights = None if rows.weights is None else rows.pick(rows.weights)
        # A user's choice of metadata routing is not for this inner fit, and AdaBoost has none.
        with config_context(enable_metadata_routing=False):
            fitted = self._ensemble(bool(rows.n_classes)).fit(
                rows.pick(rows.X),
                targets if rows.n_outputs > 1 else targets.ravel(),
                # scikit-learn draws other samples when given weights, even equal ones.
                sample_weight=None if weights is None or (weights == 1).all() else weights,
            )
        self._members = [member._network for member in fitted.estimators_]
        votes = getattr(fitted, "estimator_weights_", np.ones(self.n_members))
        self.member_weights_ = votes[: len(self._members)]
        # A class whose rows all have weight zero is unknown to the members.
        self._columns = getattr(fitted, "classes_", np.arange(rows.n_outputs))
        self._n_columns = rows.n_outputs

    def _combine(self, outputs: Floats) -> Floats:
        """From (members, rows, outputs) to (rows, outputs)."""
        raise NotImplementedError

    def _outputs(self, X: Matrix) -> Floats:
        combined = np.zeros((X.shape[0], self._n_columns))
        for part in even_slices(X.shape[0], 2**17 // (len(self._members) * self._n_columns)):
            outputs = np.array([member.outputs(X[part], self.n_jobs) for member in self._members])
            combined[part, self._columns] = self._combine(outputs)
        return combined


class _ResampledClassifier(Classifier, _Resampled):
    def _probabilities(self, outputs: Floats) -> Floats:
        return outputs / outputs.sum(axis=1, keepdims=True)


@_documented
class BaggingELMRegressor(Regressor, _Resampled):
    """The mean of `n_members` ELMs, each fitted on a bootstrap sample."""

    _ensemble_type = ensemble.BaggingRegressor

    def _combine(self, outputs: Floats) -> Floats:
        return outputs.mean(axis=0)


@_documented
class BaggingELMClassifier(_ResampledClassifier):
    """The mean probabilities of `n_members` ELMs, each fitted on a bootstrap sample."""

    _ensemble_type = ensemble.BaggingClassifier

    def _combine(self, outputs: Floats) -> Floats:
        return np.mean([as_probabilities(member) for member in outputs], axis=0)


@_documented
class AdaBoostELMRegressor(Regressor, _Resampled):
    """AdaBoost.R2 over up to `n_members` ELMs: their weighted median. It takes one output."""

    _ensemble_type = ensemble.AdaBoostRegressor

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = False
        return tags

    def _combine(self, outputs: Floats) -> Floats:
        order = outputs.argsort(axis=0)
        weight_below = self.member_weights_[order].cumsum(axis=0)
        middle = (weight_below >= weight_below[-1] / 2).argmax(axis=0)[None]
        return np.take_along_axis(outputs, np.take_along_axis(order, middle, 0), 0)[0]


@_documented
class AdaBoostELMClassifier(_ResampledClassifier):
    """AdaBoost (SAMME) over up to `n_members` ELMs: their weighted vote."""

    _ensemble_type = ensemble.AdaBoostClassifier

    def _combine(self, outputs: Floats) -> Floats:
        votes = outputs.argmax(axis=2)[:, :, None] == np.arange(outputs.shape[2])
        return np.einsum("m,mrk->rk", self.member_weights_, votes)
