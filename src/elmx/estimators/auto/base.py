"""What AutoELM's regressor and classifier share: their settings, and fitting."""

from __future__ import annotations

import copy
import math
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from time import monotonic
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.utils import Tags
from tqdm.auto import tqdm

from elmx._auto.data.columns import Columns
from elmx._auto.data.folds import Structure
from elmx._auto.data.problem import Problem
from elmx._auto.efforts import EFFORTS
from elmx._auto.fitting.finish import finish, with_scores
from elmx._auto.fitting.refit import Refit
from elmx._auto.fitting.train import Training, train
from elmx._auto.review.watch import columns_in_runs
from elmx._data.partitions import Batch, PartitionedTable
from elmx._typing import Floats
from elmx._utils.feature_names import validate_columns
from elmx._utils.outliers import warn_of_huge_weights
from elmx._utils.parallel import Workers
from elmx._utils.row_order import warn_of_other_order
from elmx._utils.validation import check_count, check_number, check_option, check_weights, make_rng
from elmx.estimators._base import parameters
from elmx.estimators.auto import partitions
from elmx.estimators.auto.batches import checked_matrix, within_memory
from elmx.estimators.auto.fitted import FittedAutoELM
from elmx.estimators.auto.inputs import TrainingTable, read_matrix, read_table
from elmx.estimators.auto.summary import notes
from elmx.estimators.auto.targets import EncodedTargets, Settled
from elmx.estimators.auto.warnings import warn_of_copied_validation
from elmx.preprocessing import TableEncoder
from elmx.preprocessing._rare_values import forget_rare_values
from elmx.preprocessing._raw_table import RawTable

_BAR = "{l_bar}{bar}| {elapsed}{postfix}"


@parameters
class AutoELM(FittedAutoELM):
    effort: str = "balanced"
    time_limit: float | None = None
    categorical_features: str | Iterable[str | int | bool] = "auto"
    text_features: str | Iterable[str | int | bool] | None = "auto"
    monotonic_cst: Mapping[str | int, int] | ArrayLike | None = None
    interaction_cst: str | Iterable[Iterable[str | int]] | None = None
    min_samples_node: int = 3
    random_state: Any = None
    n_jobs: int | None = None
    verbose: int = 0

    def _targets(self, y: Any, weights: Floats, settled: Settled | None) -> EncodedTargets:
        """With nothing `settled` yet, these are the training targets."""
        raise NotImplementedError

    def _threshold_setting(self) -> float | str:
        return 0.5

    def _check_params(self) -> None:
        check_option("effort", self.effort, EFFORTS)
        check_number("time_limit", self.time_limit, options=[None])
        check_count("min_samples_node", self.min_samples_node)
        if not isinstance(self.verbose, bool | np.bool_):
            check_count("verbose", self.verbose, least=0)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: ArrayLike | None = None,
        *,
        groups: Any = None,
        time: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: ArrayLike | None = None,
    ) -> Self:
        """Fit to a raw table. A fit that fails changes nothing.

        Parameters
        ----------
        X : data frame, array-like, list of dicts or sparse matrix of shape (n_rows, n_features)
            It may hold text, dates and blanks.
        y : array-like of shape (n_rows,) or, for a regressor, (n_rows, n_outputs)
        sample_weight : array-like of shape (n_rows,), optional
            What each row's loss is multiplied by. A row of weight zero is left out.
        groups : str or array-like of shape (n_rows,), optional
            The subject of each row, or the name of the column that holds it. Give it to predict
            for new subjects: whole groups are then held out.
        time : str or array-like of shape (n_rows,), optional
            Dates or numbers, or the name of their column. Give it to predict later rows: the
            latest are then held out. If X has that column, a steady trend can carry on.
        X_val, y_val : optional
            Rows to hold out in place of some of X's. They make the choices, and give the estimate
            and the intervals. The model is not fitted on them.
        sample_weight_val : array-like of shape (n_validation_rows,), optional
            Their weights. Give them whenever you give `sample_weight`.

        Returns
        -------
        self
        """
        warn_of_other_order(X, y=y, sample_weight=sample_weight, groups=groups, time=time)
        warn_of_other_order(X_val, y_val=y_val, sample_weight_val=sample_weight_val)
        with self._all_or_nothing():
            self._fit(
                Batch(X, y, sample_weight, groups, time), Batch(X_val, y_val, sample_weight_val)
            )
        return self

    def _fit(self, batch: Batch, validation: Batch) -> Training:
        self._check_params()
        deadline, rng = monotonic() + (self.time_limit or math.inf), make_rng(self.random_state)
        bar = tqdm(desc=type(self).__name__, total=100, bar_format=_BAR, disable=not self.verbose)

        def progress(done: float, error: Callable[[], float]) -> None:
            if self.verbose:
                bar.set_postfix_str(f"held-out loss {error():.4g}", refresh=False)
                bar.update(max(round(100 * done) - bar.n, 0))

        with bar, within_memory(batch.X), Workers(self.n_jobs, deadline) as workers:
            table, problem = self._read(batch)
            if any(part is not None for part in validation):
                problem = self._with_validation(problem, table, validation)
                warn_of_copied_validation(problem)
            workers.stopwatch.lap("reading the table")
            training = train(problem, EFFORTS[self.effort], rng, workers, progress)
            model = with_scores(finish(training, rng, workers), training, self._threshold_setting())
            in_runs = columns_in_runs(table.columns, table.sources, table.time)
            lines = notes(training, table, self._names(), self._kinds(), model.importances)
            self._model = replace(model, unchecked=table.unchecked, notes=lines, in_runs=in_runs)
            workers.stopwatch.lap("intervals, importances and background")
        if self.verbose > 1:
            bar.write(str(workers.stopwatch), file=sys.stderr)
        if self.encoder_ is not None:
            counts = zip(table.sources.codes.tolist(), training.category_counts, strict=True)
            forget_rare_values(self.encoder_, dict(counts), problem.fewest_rows)
        return training

    def _checked_targets(
        self, y: Any, sample_weight: Any, n_rows: int, settled: Settled | None
    ) -> EncodedTargets:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        for name, given in (("y", y), ("sample_weight", sample_weight)):
            if isinstance(given, str):
                raise ValueError(
                    f"{name} must hold a value for each row, and cannot name a column; got "
                    f"{given!r}. Pass the column itself, and drop it from X."
                )
        weights = check_weights(sample_weight, n_rows)
        return self._targets(y, np.ones(n_rows) if weights is None else weights, settled)

    def _read(self, batch: Batch) -> tuple[TrainingTable, Problem]:
        """Check the training rows, and learn how to read their columns."""
        is_sparse = sparse.issparse(batch.X)
        if is_sparse:
            X = checked_matrix(batch.X)
            n_rows = X.shape[0]
        else:
            raw = RawTable(batch.X)
            X, n_rows = raw.data, raw.n_rows
        validate_columns(self, X, reset=True)
        targets = self._checked_targets(batch.y, batch.weights, n_rows, None)
        weights = targets.weights
        warn_of_huge_weights(None if batch.weights is None else weights)
        if np.count_nonzero(weights) < 2:
            raise ValueError(
                f"{type(self).__name__} needs at least 2 rows of positive weight; got 1 sample."
            )
        if is_sparse:
            self.encoder_ = None
            table = read_matrix(X, weights, self, batch.groups, batch.time)
        else:
            self.encoder_ = TableEncoder(categorical_features=self.categorical_features)
            self.encoder_.set_output(transform="default")
            table = read_table(X, self.encoder_, weights, self, batch.groups, batch.time)
        problem = Problem(
            columns=table.columns,
            sources=table.sources,
            roles=table.roles,
            n_columns=self.n_features_in_,
            y=targets.y,
            weights=weights,
            structure=Structure(targets.classes, table.groups, table.time),
            loss=targets.loss,
            class_weights=targets.class_weights,
            fewest_rows=int(self.min_samples_node),
        )
        return table, problem

    def _with_validation(self, problem: Problem, table: TrainingTable, given: Batch) -> Problem:
        if given.X is None or given.y is None:
            raise ValueError("A validation set needs both X_val and y_val.")
        try:
            columns = self._reader(given.X, table).read_all()
            settled = Settled(problem.loss, problem.class_weights)
            targets = self._checked_targets(given.y, given.weights, len(columns), settled)
        except ValueError as error:
            raise ValueError(f"In the validation set: {error}") from error
        # A validation row counts as much as the mean training row.
        rows = np.flatnonzero(targets.weights)
        if not len(rows):
            raise ValueError("No row of the validation set has a positive weight.")
        weights = targets.weights[rows] / targets.weights.max()
        weights *= problem.weights[problem.weights > 0].mean() / weights.mean()
        return problem.with_validation(columns[rows], targets.y[:, rows], weights)

    def _new_rows(self, settled: Settled, batch: Batch) -> tuple[Columns, NDArray[Any], Floats]:
        """The columns, targets and weights of rows that the fit has not seen."""
        columns = self._reader(batch.X, self._model).read_all()
        targets = self._checked_targets(batch.y, batch.weights, len(columns), settled)
        return columns, targets.y, targets.weights

    def __elmx_fit_partitions__(self, table: PartitionedTable, **options: Any) -> None:
        size = partitions.sample_size(table)
        with self._all_or_nothing():
            sample = partitions.with_named_structure(table.sample(size), options)
            validation = Batch(*map(options.get, ("X_val", "y_val", "sample_weight_val")))
            training = self._fit(sample, validation)
            if (n_sampled := sample.X.shape[0]) == table.n_rows:
                return
            # More rows of the same groups would teach it those groups, and not new ones.
            if sample.groups is not None:
                line = partitions.warn_of_unused_rows(n_sampled, table.n_rows)
                self._model = replace(self._model, notes=(*self._model.notes, line))
                return
            settled = Settled(self._model.loss, training.problem.class_weights)
            read = partial(copy.copy(self)._new_rows, settled)
            with Workers(self.n_jobs) as workers:
                refit = Refit.of(training, make_rng(self.random_state), workers)
            ensemble = partitions.corrected(refit, table, size, read)
            self._model = replace(self._model, ensemble=ensemble)
