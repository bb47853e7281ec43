"""AutoELM: a self-tuning ensemble of closed-form networks, for raw tables."""

from __future__ import annotations

import copy
import math
import operator
import time
from collections.abc import Callable, Iterable
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Tags, check_consistent_length
from sklearn.utils.validation import check_is_fitted
from tqdm.auto import tqdm

from elmx._auto.efforts import EFFORTS
from elmx._auto.importance import importances
from elmx._auto.refit import MemberSums, refitted, row_sums
from elmx._auto.tasks import row_tasks
from elmx._auto.training import Training, train
from elmx._auto.uncertainty import fit_calibration, fit_residuals
from elmx._data.partitions import Batch, PartitionedTable
from elmx._typing import Floats
from elmx._utils.feature_names import validate_columns
from elmx._utils.parallel import Workers
from elmx._utils.validation import check_count, check_number, check_option, check_weights, make_rng
from elmx.estimators._base import Estimator
from elmx.estimators._mixins import Classifier, Regressor
from elmx.preprocessing import TableEncoder
from elmx.preprocessing._raw_table import RawTable

_SAMPLE_ROWS = 50_000
_SAMPLE_VALUES = 1 << 24
_SUMMARY_COLUMNS = 5
_BAR = "{l_bar}{bar}| {elapsed}"


class AutoELM(Estimator):
    """Encodes the table, fits a pool of members and blends them."""

    _error_name: str

    _saved_as: ClassVar = {
        "ensemble": "_ensemble",
        "records": "_records",
        "residuals": "_residuals",
        "calibration": "_calibration",
    }

    def __init__(
        self,
        *,
        effort: str = "balanced",
        time_limit: float | None = None,
        categorical_features: str | Iterable[str | int | bool] = "auto",
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.effort = effort
        self.time_limit = time_limit
        self.categorical_features = categorical_features
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _target_matrix(self, y: Any, reset: bool) -> Floats:
        raise NotImplementedError

    def _error(self, outputs: Floats, targets: Floats, weights: Floats) -> float:
        raise NotImplementedError

    def _learn_uncertainty(self, training: Training) -> None:
        raise NotImplementedError

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = False
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to a pandas or Polars frame or an array, which may hold text, dates and blanks."""
        check_option("effort", self.effort, EFFORTS)
        check_number("time_limit", self.time_limit, options=[None])
        if not isinstance(self.verbose, bool | np.bool_):
            check_count("verbose", self.verbose, least=0)
        deadline = time.monotonic() + (self.time_limit or math.inf)
        rng = make_rng(self.random_state)
        with (
            self._all_or_nothing(),
            Workers(self.n_jobs) as workers,
            tqdm(
                desc=type(self).__name__, total=100, bar_format=_BAR, disable=not self.verbose
            ) as bar,
        ):
            training = train(
                *self._encode_training_rows(X, y, sample_weight, rng),
                classify=isinstance(self, Classifier),
                effort=EFFORTS[self.effort],
                error=self._error,
                rng=rng,
                workers=workers.until(deadline),
                progress=lambda done: bar.update(round(100 * done) - bar.n),
            )
            self._ensemble, self._records = training.ensemble, training.records
            self.estimated_error_ = self._error(
                training.outputs, training.targets, training.weights
            )
            self._learn_uncertainty(training)
            sources = self.encoder_.source_columns_
            self.feature_importances_ = importances(
                self._ensemble, training.X_binned, sources, self.n_features_in_, workers
            )
        return self

    def _encode_training_rows(
        self, X: Any, y: Any, sample_weight: ArrayLike | None, rng: np.random.Generator
    ) -> tuple[Floats, Floats, Floats]:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        table = RawTable(X)
        validate_columns(self, table.data, reset=True)
        targets = self._target_matrix(y, reset=True)
        weights = check_weights(sample_weight, table.n_rows)
        weights = np.ones(table.n_rows) if weights is None else weights
        self.encoder_ = TableEncoder(
            categorical_features=self.categorical_features, random_state=int(rng.integers(2**31))
        ).set_output(transform="default")
        encoded = self.encoder_.fit_transform(table.data, targets, weights)
        if np.count_nonzero(weights) < 2:
            raise ValueError(
                f"{type(self).__name__} needs at least 2 rows of positive weight; got 1 sample."
            )
        if not encoded.shape[1]:
            raise ValueError("X has nothing to learn from: each column is an identifier or empty.")
        return encoded, targets, weights

    def _map_outputs(self, X: Any, finish: Callable[[Floats], NDArray[Any]]) -> NDArray[Any]:
        """`finish` of the ensemble's outputs, worked out a range of rows at a time."""
        check_is_fitted(self)
        table = RawTable(X)
        validate_columns(self, table.data, reset=False)

        def predict(rows: slice) -> NDArray[Any]:
            encoded = self.encoder_.transform(table.rows(rows.start, rows.stop))
            return finish(self._ensemble.outputs(encoded))

        tasks = row_tasks(table.n_rows, len(self.encoder_.source_columns_))
        with Workers(self.n_jobs) as workers:
            for rows, part in zip(tasks, workers.map(predict, tasks), strict=True):
                if not rows.start:
                    result = np.empty((table.n_rows, *part.shape[1:]), part.dtype)
                result[rows] = part
        return result

    def __elmx_fit_partitions__(self, table: PartitionedTable) -> None:
        size = min(_SAMPLE_ROWS, max(2000, _SAMPLE_VALUES // table.n_columns))
        with self._all_or_nothing():
            sample = table.sample(size)
            self.fit(*sample)
            if sample.X.shape[0] == table.n_rows:
                return
            # For a logistic member, each pass is one Newton step.
            for _ in range(2 if any(member.logistic for member in self._ensemble.members) else 1):
                self._refit(table.reduce(self._partition_sums(), operator.add))

    def _partition_sums(self) -> Callable[[Batch], MemberSums]:
        current = copy.copy(self).set_params(n_jobs=1)
        return lambda batch: current._row_sums(*batch)

    def _row_sums(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> MemberSums:
        """Sums over more raw rows, for `_refit`. Those of several pieces add up with ``+``."""
        encoded, targets = self.encoder_.transform(X), self._target_matrix(y, reset=False)
        check_consistent_length(encoded, targets)
        weights = check_weights(sample_weight, len(targets))
        weights = np.ones(len(targets)) if weights is None else weights
        with Workers(self.n_jobs) as workers:
            return row_sums(self._ensemble, encoded, targets, weights, workers)

    def _refit(self, sums: MemberSums) -> Self:
        """Replace the output weights by those for the rows behind `sums`, and keep the rest."""
        with Workers(self.n_jobs):
            self._ensemble = refitted(self._ensemble, sums)
        return self

    def summary(self) -> str:
        """A table of the members tried, with their shares and errors, and the main columns."""
        check_is_fitted(self)
        lines = [
            f"{type(self).__name__}: estimated {self._error_name} {self.estimated_error_:.4g}",
            "",
            f"{'share':>5}  {'error':>9}  {'nodes':>9}  member",
        ]
        for record in sorted(self._records, key=lambda record: (-record.share, record.error)):
            nodes = f"{record.n_layers} x " * (record.n_layers > 1) + str(record.n_nodes)
            lines.append(
                f"{record.share:5.0%}  {record.error:9.4g}  {nodes:>9}  {record.description}"
            )
        names = self.encoder_._names
        main = np.argsort(-self.feature_importances_, kind="stable")[:_SUMMARY_COLUMNS]
        shares = ", ".join(f"{names[j]} {self.feature_importances_[j]:.0%}" for j in main)
        lines += ["", f"Main columns: {shares}"]
        kinds = self.encoder_.column_kinds_
        if unused := [
            f"{n} ({kind})" for n, kind in kinds.items() if kind in ("identifier", "empty")
        ]:
            lines.append(f"Unused columns: {', '.join(unused)}")
        return "\n".join(lines)


_SHARED_DOC = """

    It takes raw pandas and Polars frames and arrays, and needs no tuning. Each member is one
    hidden layer with closed-form output weights. Radial nodes are centred on training rows, so a
    fitted model holds rescaled copies of some rows, and of all the rows of a small table.

    Parameters
    ----------
    effort : {"fast", "balanced", "best"}, default="balanced"
        How many members to try, and how large.
    time_limit : float, optional
        Seconds after which unfinished members are abandoned. Reading the table and one small
        member always finish, so a fit can take somewhat longer. A fit that meets the limit
        depends on the machine's speed, and is not reproducible.
    categorical_features : "auto", or a list of names, positions or booleans, default="auto"
        Columns to treat as categories whatever they hold, such as codes written as numbers.
    random_state : int, Generator, RandomState or None, default=None
    n_jobs : int, optional
        Threads to use; by default, every core allowed. The model does not depend on it.
    verbose : int, default=0
        Above 0, show a progress bar.

    Attributes
    ----------
    estimated_error_ : float
        The %s to expect on new rows, from rows that shaped neither
        the members that predict them nor the members' shares.
    feature_importances_ : ndarray of shape (n_features,)
        Each column's share of the squared change in the predictions when it alone takes another
        row's value.
    encoder_ : elmx.preprocessing.TableEncoder
        The fitted encoder. Its `column_kinds_` tells how each column was read.
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Only if X had string column names.
    """


class AutoELMRegressor(Regressor, AutoELM):
    __doc__ = "A self-tuning ensemble for one or many numeric targets." + (
        _SHARED_DOC % "root mean squared error"
    )
    _error_name = "root mean squared error"

    def _target_matrix(self, y: Any, reset: bool) -> Floats:
        return self._encode_targets(y, reset)[0]

    def _error(self, outputs: Floats, targets: Floats, weights: Floats) -> float:
        residuals = (outputs - targets) * np.sqrt(weights / weights.sum())[:, None]
        return float(np.hypot.reduce(residuals.ravel()) / math.sqrt(targets.shape[1]))

    def _learn_uncertainty(self, training: Training) -> None:
        self._residuals = fit_residuals(training.outputs, training.targets, training.weights)

    def predict(self, X: Any) -> Floats:
        """Predict the targets of X, in their own units and in the shape that `fit` saw."""
        return self._map_outputs(X, lambda outputs: outputs[:, 0] if self._flat_target else outputs)

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Floats:
        """Conformal intervals: the shape of `predict`, with a last axis of (lower, upper).

        They hold the target for the share `coverage` of rows like the training rows. That is an
        average over rows. The width follows the typical error at each predicted value.
        """
        check_is_fitted(self)
        check_number("coverage", coverage, below=1)
        quantiles = self._residuals.quantiles(coverage)
        intervals = self._map_outputs(
            X, lambda outputs: self._residuals.intervals(outputs, quantiles)
        )
        return intervals[:, 0] if self._flat_target else intervals


class AutoELMClassifier(Classifier, AutoELM):
    __doc__ = "A self-tuning ensemble for two or more classes, with calibrated probabilities." + (
        _SHARED_DOC % "share misclassified"
    )
    _error_name = "share misclassified"

    def _target_matrix(self, y: Any, reset: bool) -> Floats:
        labels, n_classes = self._encode_targets(y, reset)
        # Two classes need only the second one's column.
        return (labels[:, None] == np.arange(n_classes == 2, n_classes)).astype(np.float64)

    def _error(self, outputs: Floats, targets: Floats, weights: Floats) -> float:
        wrong = self._by_class(outputs).argmax(axis=1) != self._by_class(targets).argmax(axis=1)
        return float(np.average(wrong, weights=weights))

    def _learn_uncertainty(self, training: Training) -> None:
        self._calibration = fit_calibration(
            self._by_class(training.outputs), self._by_class(training.targets), training.weights
        )

    def predict(self, X: Any) -> NDArray[Any]:
        """Predict the class of each row of X."""
        return self._map_outputs(
            X,
            lambda outputs: self.classes_[
                self._calibration(self._by_class(outputs)).argmax(axis=1)
            ],
        )

    def predict_proba(self, X: Any) -> Floats:
        """Calibrated probabilities, one column per entry of `classes_`."""
        return self._map_outputs(X, lambda outputs: self._calibration(self._by_class(outputs)))

    def _by_class(self, outputs: Floats) -> Floats:
        return np.hstack([1 - outputs, outputs]) if len(self.classes_) == 2 else outputs
