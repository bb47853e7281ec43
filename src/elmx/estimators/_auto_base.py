"""What AutoELM's regressor and classifier share: reading, fitting, and predicting in pieces."""

from __future__ import annotations

import copy
import math
import operator
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial, reduce
from time import monotonic
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted
from tqdm.auto import tqdm

from elmx._auto.background import training_background
from elmx._auto.candidates import Pool
from elmx._auto.columns import Columns, ColumnSources
from elmx._auto.efforts import EFFORTS
from elmx._auto.ensemble import Ensemble
from elmx._auto.format1 import Format1Model
from elmx._auto.holdout import Structure
from elmx._auto.importance import importances
from elmx._auto.losses import Loss, SquaredError
from elmx._auto.refit import NewtonSums, Refit
from elmx._auto.table_model import TableModel
from elmx._auto.training import Problem, Training, train
from elmx._data.partitions import Batch, PartitionedTable
from elmx._typing import Floats, Indices
from elmx._utils.feature_names import validate_columns
from elmx._utils.outliers import warn_of_huge_weights
from elmx._utils.parallel import Workers, even_slices
from elmx._utils.validation import check_count, check_number, check_option, check_weights, make_rng
from elmx.estimators._auto_explanation import Explanation, explain
from elmx.estimators._auto_summary import candidate_records, notes, summary_text
from elmx.estimators._auto_table import (
    BatchReader,
    TrainingTable,
    checked_matrix,
    read_matrix,
    read_table,
)
from elmx.estimators._auto_warnings import (
    warn_of_copied_validation,
    warn_of_late_arrivals,
    warn_of_other_order,
)
from elmx.estimators._base import Estimator, parameters
from elmx.preprocessing import TableEncoder
from elmx.preprocessing._raw_table import RawTable
from elmx.preprocessing._typed_columns import ColumnReader, column_names, encoded

_SAMPLE_ROWS = 200_000
_SAMPLE_VALUES = 1 << 24
_PIECE_ROWS = 8192
_PIECE_VALUES = 1 << 21
_BAR = "{l_bar}{bar}| {elapsed}{postfix}"


@parameters
class AutoELM(Estimator):
    """A model that release 0.1 fitted has `_format1`, and none of the engine's other state."""

    effort: str = "balanced"
    time_limit: float | None = None
    categorical_features: str | Iterable[str | int | bool] = "auto"
    text_features: str | Iterable[str | int | bool] | None = "auto"
    monotonic_cst: Mapping[str | int, int] | ArrayLike | None = None
    random_state: Any = None
    n_jobs: int | None = None
    verbose: int = 0

    _saved_as: ClassVar = {
        "ensemble": "_ensemble",
        "sources": "_sources",
        "background": "_background",
        "unchecked": "_unchecked",
        "records": "_records",
        "notes": "_notes",
        "format1": "_format1",
    }

    def _targets(
        self, y: Any, weights: Floats, reset: bool
    ) -> tuple[NDArray[Any], Indices | None, Floats]:
        """The targets of shape (outputs, rows), the classes if any, and the weights to fit by.

        With `reset`, this also settles `_loss`.
        """
        raise NotImplementedError

    def _error(
        self, ensemble: Ensemble, y: NDArray[Any], scores: NDArray[Any], weights: Floats
    ) -> float:
        """In the measure of `estimated_error_`, for targets that the ensemble has standardised."""
        raise NotImplementedError

    def _finish(self, training: Training, rng: np.random.Generator, workers: Workers) -> None:
        """Learn whatever else the task needs."""

    def _check_params(self) -> None:
        check_option("effort", self.effort, EFFORTS)
        check_number("time_limit", self.time_limit, options=[None])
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

        Returns
        -------
        self
        """
        warn_of_other_order(X, y=y, sample_weight=sample_weight, groups=groups, time=time)
        warn_of_other_order(X_val, y_val=y_val)
        with self._all_or_nothing():
            self._fit(Batch(X, y, sample_weight, groups, time), X_val, y_val)
        return self

    def _fit(self, batch: Batch, X_val: Any, y_val: Any) -> Training:
        self._check_params()
        deadline, rng = monotonic() + (self.time_limit or math.inf), make_rng(self.random_state)
        bar = tqdm(desc=type(self).__name__, total=100, bar_format=_BAR, disable=not self.verbose)

        def progress(done: float, ensemble: Ensemble, pool: Pool) -> None:
            if self.verbose:
                loss = self._shown_loss(ensemble, pool.rows.y, pool.scores(), pool.rows.weights)
                bar.set_postfix_str(f"held-out loss {loss:.4g}", refresh=False)
                bar.update(max(round(100 * done) - bar.n, 0))

        with bar, Workers(self.n_jobs, deadline) as workers:
            table, problem = self._read(batch)
            if X_val is not None or y_val is not None:
                problem = self._with_validation(problem, X_val, y_val)
                warn_of_copied_validation(problem)
            training = train(problem, EFFORTS[self.effort], rng, workers, progress)
            warn_of_late_arrivals(
                training, self._sources, self._names(), getattr(self, "classes_", ())
            )
            self._ensemble, rows = training.ensemble, training.pool.rows
            self._loss: Loss = self._ensemble.loss

            def error(scores: NDArray[Any]) -> float:
                return self._error(
                    self._ensemble, rows.y, scores, self._own_weights(rows.y, rows.weights)
                )

            self.estimated_error_ = error(training.scores)
            self.baseline_error_ = error(self._own_baseline(rows.baseline))
            self._records = candidate_records(training, error)
            self._finish(training, rng, workers)
            fitted = training.problem
            self._background = training_background(
                fitted, self._own_weights(fitted.y, fitted.weights)
            )
            self.feature_importances_ = importances(
                training, self._sources, self.n_features_in_, workers
            )
            self._notes = notes(
                training, table, self._names(), self._kinds(), self.feature_importances_
            )
        return training

    def _shown_loss(
        self, ensemble: Ensemble, y: NDArray[Any], scores: NDArray[Any], weights: NDArray[Any]
    ) -> float:
        return self._error(ensemble, y, scores, weights)

    def _own_weights(self, y: NDArray[Any], weights: NDArray[Any]) -> Floats:
        """The user's weights of some rows, up to a factor, from those that they were fitted by."""
        return weights

    def _own_baseline(self, scores: NDArray[Any]) -> NDArray[Any]:
        """The best constant scores under the user's weights, from those under the fit's."""
        return scores

    def __elmx_restore__(self, state: Mapping[str, Any]) -> None:
        super().__elmx_restore__(state)
        self._loss = SquaredError() if self._format1 else self._ensemble.loss

    def _checked_targets(
        self, y: Any, sample_weight: Any, n_rows: int, reset: bool
    ) -> tuple[NDArray[Any], Indices | None, Floats]:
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
        return self._targets(y, np.ones(n_rows) if weights is None else weights, reset)

    def _read(self, batch: Batch) -> tuple[TrainingTable, Problem]:
        X = checked_matrix(batch.X) if sparse.issparse(batch.X) else batch.X
        raw = None if sparse.issparse(X) else RawTable(X)
        validate_columns(self, X if raw is None else raw.data, reset=True)
        y, classes, weights = self._checked_targets(
            batch.y, batch.weights, X.shape[0] if raw is None else raw.n_rows, reset=True
        )
        warn_of_huge_weights(None if batch.weights is None else weights)
        if np.count_nonzero(weights) < 2:
            raise ValueError(
                f"{type(self).__name__} needs at least 2 rows of positive weight; got 1 sample."
            )
        self.encoder_: TableEncoder | None = None
        if raw is None:
            table = read_matrix(X, weights, self, batch.groups, batch.time)
        else:
            self.encoder_ = TableEncoder(categorical_features=self.categorical_features).set_output(
                transform="default"
            )
            table = read_table(raw.data, self.encoder_, weights, self, batch.groups, batch.time)
        self._sources: ColumnSources = table.sources
        self._unchecked = table.unchecked
        self._format1: Format1Model | None = None
        structure = Structure(classes, table.groups, table.time)
        return table, Problem(table.columns, table.roles, y, weights, structure, self._loss)

    def _new_rows(
        self, X: Any, y: Any, sample_weight: Any
    ) -> tuple[Columns, NDArray[Any], Indices | None, Floats]:
        reader = self._reader(X)
        columns = reader.read(slice(0, reader.n_rows))
        reader.finish()
        return columns, *self._checked_targets(y, sample_weight, reader.n_rows, reset=False)

    def _with_validation(self, problem: Problem, X_val: Any, y_val: Any) -> Problem:
        if X_val is None or y_val is None:
            raise ValueError("A validation set needs both X_val and y_val.")
        try:
            columns, y, _, weights = self._new_rows(X_val, y_val, None)
        except ValueError as error:
            raise ValueError(f"In the validation set: {error}") from error
        weights *= problem.weights[problem.weights > 0].mean() / weights.mean()
        structure = problem.structure.with_validation(len(weights))
        return replace(
            problem,
            columns=problem.columns.followed_by(columns),
            y=np.hstack([problem.y, y]),
            weights=np.append(problem.weights, weights),
            structure=structure,
        )

    def _reader(self, X: Any) -> BatchReader:
        if self.encoder_ is None:
            validate_columns(self, X if sparse.issparse(X) else RawTable(X).data, reset=False)
        try:
            return BatchReader(X, self.encoder_, self._sources, self._unchecked)
        except ValueError:
            # The same check, so that the message names this estimator and not its encoder.
            validate_columns(self, X if sparse.issparse(X) else RawTable(X).data, reset=False)
            raise

    def _in_pieces(self, n_rows: int, predict: Callable[[slice], NDArray[Any]]) -> NDArray[Any]:
        # Nothing so small is worth a thread, or would make BLAS start one.
        if n_rows == 1:
            return predict(slice(0, 1))
        width = self.n_features_in_ if self.encoder_ is not None else len(self._sources.numbers)
        pieces = even_slices(n_rows, min(_PIECE_ROWS, max(256, _PIECE_VALUES // width)))
        with Workers(self.n_jobs if len(pieces) > 1 else 1) as workers:
            for rows, part in zip(pieces, workers.map(predict, pieces), strict=True):
                if not rows.start:
                    result = np.empty((n_rows, *part.shape[1:]), part.dtype)
                result[rows] = part
        return result

    def _map_rows(self, X: Any, predict: Callable[[Columns], NDArray[Any]]) -> NDArray[Any]:
        """`predict` of X, a range of rows at a time. Its result has the rows first."""
        reader = self._reader(X)
        result = self._in_pieces(reader.n_rows, lambda rows: predict(reader.read(rows)))
        reader.finish()
        return result

    def _map_outputs(self, X: Any, finish: Callable[[Floats], NDArray[Any]]) -> NDArray[Any]:
        """`finish` of the outputs, which have shape (outputs, rows)."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        if self._format1 is None:
            return self._map_rows(X, lambda columns: finish(self._ensemble.predict(columns)))
        assert self.encoder_ is not None
        validate_columns(self, RawTable(X).data, reset=False)
        old, encoder = self._format1.ensemble, self.encoder_
        reader = ColumnReader(encoder, X)
        result = self._in_pieces(
            reader.n_rows,
            lambda rows: finish(
                old.predict(encoded(encoder, reader.read(rows), rows.stop - rows.start))
            ),
        )
        reader.finish()
        return result

    def __elmx_export__(self) -> list[Any]:
        (table,) = [None] if self.encoder_ is None else self.encoder_.__elmx_export__()
        if self._format1:
            return [table, self._format1]
        return [TableModel(self._ensemble, self._sources, table, self.n_features_in_)]

    def __elmx_fit_partitions__(self, table: PartitionedTable, **options: Any) -> None:
        size = min(_SAMPLE_ROWS, max(2000, _SAMPLE_VALUES // table.n_columns))
        with self._all_or_nothing():
            sample = table.sample(size)
            named = {
                name: options.get(name)
                for name in ("groups", "time")
                if getattr(sample, name) is None
            }
            sample = sample._replace(**named)
            training = self._fit(sample, options.get("X_val"), options.get("y_val"))
            # More rows of the same groups would teach it those groups, and not new ones.
            if sample.X.shape[0] == table.n_rows or sample.groups is not None:
                return
            refit, reader = Refit.of(training), copy.copy(self)

            def sums(batch: Batch, refit: Refit) -> NewtonSums:
                columns, y, _, weights = reader._new_rows(batch.X, batch.y, batch.weights)
                pieces = even_slices(len(weights), _PIECE_ROWS)
                with Workers(1):
                    return reduce(
                        operator.add,
                        (refit.sums(columns[rows], y[:, rows], weights[rows]) for rows in pieces),
                    )

            for _ in range(1 if isinstance(refit.ensemble.loss, SquaredError) else 2):
                total = table.reduce_unsampled(size, partial(sums, refit=refit), operator.add)
                refit = refit.stepped(total) if total and total.weight else refit
            self._ensemble = refit.ensemble

    def _names(self) -> list[str]:
        return (
            [f"x{j}" for j in range(self.n_features_in_)]
            if self.encoder_ is None
            else column_names(self.encoder_)
        )

    def _kinds(self) -> list[str]:
        return (
            []
            if self.encoder_ is None
            else [self.encoder_.column_kinds_[name] for name in self._names()]
        )

    def explain(self, X: Any, background: Any = None) -> Explanation:
        """Each column's part in each row's prediction, as interventional Shapley values.

        They are in the units of the prediction, which for classes is the probability, and always
        add up. A row's values do not depend on the other rows of X, or on the thread count.

        Parameters
        ----------
        X : data frame, array-like, list of dicts or sparse matrix of shape (n_rows, n_features)
        background : the same, optional
            The rows to compare with. By default, the model's own sample of up to 100 training
            rows. The time grows with their number, up to 1,000, to which more are thinned.

        Returns
        -------
        elmx.Explanation

        References
        ----------
        Lundberg and Lee, "A unified approach to interpreting model predictions", NeurIPS, 2017.

        Examples
        --------
        >>> import elmx
        >>> from sklearn.datasets import make_friedman1
        >>> X, y = make_friedman1(300, random_state=0)
        >>> model = elmx.AutoELMRegressor(effort="fast", random_state=0).fit(X, y)
        >>> model.explain(X[:3]).values.shape
        (3, 10)
        """
        check_is_fitted(self)
        return explain(self, X, background)

    def summary(self) -> str:
        """The members tried, the main columns, and how the rows were held out.

        Returns
        -------
        str
            Lines to print. Each member has its share of the blend, and its own held-out error.
        """
        check_is_fitted(self)
        names, texts = self._names(), () if self._format1 else self._sources.words
        unused = [
            f"{names[j]} ({kind})"
            for j, kind in enumerate(self._kinds())
            if kind in ("identifier", "empty") and j not in texts
        ]
        title = f"{type(self).__name__}: estimated {self.error_name_} {self.estimated_error_:.4g}"
        return summary_text(
            title, self._records, names, self.feature_importances_, unused, self._notes
        )
