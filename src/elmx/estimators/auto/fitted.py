"""What a fitted AutoELM offers, whatever its task. It reads the rows, and asks its `AutoModel`."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from elmx._auto.data.columns import Columns
from elmx._auto.model import AutoModel, TableModel
from elmx._typing import Floats
from elmx._utils.feature_names import validate_columns
from elmx._utils.parallel import Workers, even_slices
from elmx._utils.validation import require_memory
from elmx.estimators._base import Estimator
from elmx.estimators.auto.batches import BatchReader
from elmx.estimators.auto.broken_batches import BatchWatcher
from elmx.estimators.auto.explanation import Explanation, as_explanation
from elmx.estimators.auto.inputs import TrainingTable
from elmx.estimators.auto.summary import summary_text
from elmx.estimators.auto.terms import Terms, column_term, outputs_last
from elmx.preprocessing import TableEncoder
from elmx.preprocessing._findings import FEWEST_ROWS_FOR_A_SHARE
from elmx.preprocessing._raw_table import RawTable
from elmx.preprocessing._typed_columns import column_names, optional_keys

# Rows are predicted in pieces, so that the memory stays fixed and the threads share the work.
_PIECE_ROW_RANGE = (256, 8192)
_PIECE_VALUES = 1 << 21


class FittedAutoELM(Estimator):
    encoder_: TableEncoder | None
    _model: AutoModel

    _saved_as: ClassVar = {"model": "_model"}

    def _fitted_model(self) -> AutoModel:
        # scikit-learn's own check takes a good part of the time of one record.
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        return self._model

    @property
    def estimated_error_(self) -> float:
        return self._fitted_model().estimated_error

    @property
    def baseline_error_(self) -> float | None:
        return self._fitted_model().baseline_error

    @property
    def error_name_(self) -> str:
        return self._fitted_model().loss.error_name

    @property
    def feature_importances_(self) -> Floats:
        return self._fitted_model().importances

    @property
    def validation_scores_(self) -> dict[str, float]:
        return {score.name: score.value for score in self._fitted_model().scores}

    def _names(self) -> list[str]:
        if self.encoder_ is None:
            return [f"x{j}" for j in range(self.n_features_in_)]
        return column_names(self.encoder_)

    def _kinds(self) -> list[str]:
        if self.encoder_ is None:
            return []
        return [self.encoder_.column_kinds_[name] for name in self._names()]

    def _check_columns(self, X: Any) -> None:
        optional = () if self.encoder_ is None else optional_keys(self.encoder_)
        X = X if sparse.issparse(X) else RawTable(X).data
        validate_columns(self, X, reset=False, optional=optional)

    def _reader(self, X: Any, like: AutoModel | TrainingTable) -> BatchReader:
        if self.encoder_ is None:
            self._check_columns(X)
        try:
            return BatchReader(X, self.encoder_, like.sources, like.unchecked)
        except ValueError:
            # The same check, so that the message names this estimator and not its encoder.
            self._check_columns(X)
            raise

    def _in_pieces(self, n_rows: int, predict: Callable[[slice], NDArray[Any]]) -> NDArray[Any]:
        # Nothing so small is worth a thread, or would make BLAS start one.
        if n_rows == 1:
            return predict(slice(0, 1))
        is_sparse = self.encoder_ is None
        width = len(self._model.sources.numbers) if is_sparse else self.n_features_in_
        fewest, most = _PIECE_ROW_RANGE
        pieces = even_slices(n_rows, min(most, max(fewest, _PIECE_VALUES // width)))
        with Workers(self.n_jobs if len(pieces) > 1 else 1) as workers:
            for rows, part in zip(pieces, workers.map(predict, pieces), strict=True):
                if not rows.start:
                    result = np.empty((n_rows, *part.shape[1:]), part.dtype)
                result[rows] = part
        return result

    def _watcher(self) -> BatchWatcher:
        return BatchWatcher(self._model, self._names(), self._kinds())

    def _map_rows(self, X: Any, predict: Callable[[Columns], NDArray[Any]]) -> NDArray[Any]:
        """`predict` of X, a range of rows at a time. Its result has the rows first."""
        reader = self._reader(X, self._model)
        if reader.n_rows < FEWEST_ROWS_FOR_A_SHARE:
            result = self._in_pieces(reader.n_rows, lambda rows: predict(reader.read(rows)))
            reader.finish()
            return result
        watcher = self._watcher()
        result = self._in_pieces(
            reader.n_rows, lambda rows: predict(watcher.add(reader.read(rows)))
        )
        reader.finish()
        watcher.warn()
        return result

    def _map_outputs(self, X: Any, finish: Callable[[Floats], NDArray[Any]]) -> NDArray[Any]:
        """`finish` of the predictions, which have shape (outputs, rows)."""
        model = self._fitted_model()
        return self._map_rows(X, lambda columns: finish(model.predict(columns)))

    def __elmx_export__(self) -> list[Any]:
        (table,) = [None] if self.encoder_ is None else self.encoder_.__elmx_export__()
        return [TableModel(self._model, table)]

    def explain(self, X: Any, background: Any = None) -> Explanation:
        """Each column's part in each row's prediction, as interventional Shapley values.

        They are in the units of the prediction, which for classes is the probability, and always
        add up. A row's values do not depend on the other rows of X, or on the thread count.

        Parameters
        ----------
        X : data frame, array-like, list of dicts or sparse matrix of shape (n_rows, n_features)
        background : the same, optional
            The rows to compare with. By default, up to 100 weighted points that stand for the
            training table. The time grows with their number, up to 1,000, to which more are
            thinned.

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
        model, names = self._fitted_model(), list(self._names())
        rows, reference = self._reader(X, model).read_all(), None
        if background is not None:
            try:
                reference = self._reader(background, model).read_all()
            except ValueError as error:
                raise ValueError(f"In the background: {error}") from error
        # That of a row's probabilities, or of its prediction.
        shape = (len(self.classes_),) if hasattr(self, "classes_") else self.__elmx_row_shape__()
        require_memory(
            len(rows) * len(names) * (int(np.prod(shape)) + 2),
            f"Explaining {len(rows):,} rows by {len(names):,} columns",
        )
        with Workers(self.n_jobs) as workers:
            values, base = model.explain(rows, reference, workers)
        return as_explanation(values, base, shape, X, names, getattr(self, "classes_", None))

    def terms(self) -> Terms:
        """A model without interactions, as one curve or table for each column.

        Returns
        -------
        elmx.Terms

        Examples
        --------
        >>> import elmx, numpy as np
        >>> from sklearn.datasets import make_friedman1
        >>> X, y = make_friedman1(300, random_state=0)
        >>> model = elmx.AutoELMRegressor(effort="fast", interaction_cst="no_interactions")
        >>> terms = model.fit(X, y).terms()
        >>> curve = terms["x3"].values, terms["x3"].scores
        >>> np.allclose(terms.intercept + terms.of_rows(X).sum(axis=1), model.predict(X), atol=1e-3)
        True
        """
        model, encoder = self._fitted_model(), self.encoder_
        if not model.is_additive or encoder is None:
            raise ValueError(
                'Only a model that was fitted with interaction_cst="no_interactions" is a sum of '
                "terms. For this one, use explain."
            )
        profiles, columns, fitted = model.profiles(), model.sources.all().tolist(), copy.copy(self)

        def of_rows(X: Any) -> Floats:
            rows = fitted._reader(X, model).read_all()
            scores = np.zeros((len(model.ensemble.scale), len(rows), model.n_columns))
            for column in columns:
                scores[:, :, column] = profiles.of_cells(rows, column)
            return outputs_last(scores)

        by_name = {self._names()[j]: column_term(profiles, encoder, j) for j in columns}
        return Terms(outputs_last(profiles.intercept()), model.loss.link.name, by_name, of_rows)

    def drift(self, X: Any) -> dict[str, float]:
        """How far each column of X has moved from the training rows.

        The measure is the population stability index over up to ten segments of the column. By
        custom, under 0.1 is no change, and over 0.25 a large one. Chance alone gives about 0.01,
        plus 9 divided by the number of rows. Free text is judged by its length.

        Parameters
        ----------
        X : data frame, array-like, list of dicts or sparse matrix of shape (n_rows, n_features)

        Returns
        -------
        dict
            By the name of each column that the model reads.

        Examples
        --------
        >>> import elmx
        >>> from sklearn.datasets import make_friedman1
        >>> X, y = make_friedman1(600, random_state=0)
        >>> model = elmx.AutoELMRegressor(effort="fast", random_state=0).fit(X, y)
        >>> X[:, 2] += 0.5
        >>> [name for name, index in model.drift(X).items() if index > 0.25]
        ['x2']
        """
        model, names = self._fitted_model(), self._names()
        indices = model.drift(self._reader(X, model).read_all())
        return {names[column]: index for column, index in indices.items()}

    def summary(self) -> str:
        """The members tried, the main columns, and how the rows were held out.

        Returns
        -------
        str
            Lines to print. Each member has its share of the blend, and its own held-out error.
        """
        model = self._fitted_model()
        return summary_text(type(self).__name__, model, self._names(), self._kinds())
