"""What every estimator shares: checked inputs, all-or-nothing fits, and prediction."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Self, TypeVar, dataclass_transform

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from elmx._data.partitions import PartitionedTable
from elmx._data.row_source import RowSource
from elmx._data.scaling import SCALINGS
from elmx._kernels.inputs import Activation, Layers, Rows
from elmx._kernels.outputs import all_finite
from elmx._layers.hidden import draw_layers, make_activation
from elmx._layers.network import Network, SoftCutoff
from elmx._solvers.ridge import require_layers
from elmx._typing import Floats, Matrix
from elmx._utils.feature_names import is_records, plain_records, validate_columns
from elmx._utils.fitted_state import FittedState
from elmx._utils.outliers import warn_of_huge_targets, warn_of_huge_weights
from elmx._utils.parallel import Workers
from elmx._utils.row_order import warn_of_other_order
from elmx._utils.time_units import as_counts, time_units
from elmx._utils.validation import (
    FLOAT_TYPES,
    check_count,
    check_number,
    check_option,
    check_weights,
    kernel_ready,
    refuse_feature_selectors,
    unmasked,
)

Subclass = TypeVar("Subclass")
# A dtype is far quicker to compare with another than with a type.
_FLOAT_DTYPES = tuple(map(np.dtype, FLOAT_TYPES))


class Estimator(FittedState, BaseEstimator):
    """Fits a matrix of targets. `Regressor` or `Classifier` says what those stand for."""

    n_jobs: int | None
    n_features_in_: int
    _network: Network
    _time_units: list[str] | None

    def _encode_targets(self, y: Any, reset: bool) -> tuple[NDArray[Any], int]:
        """The `targets` and `n_classes` of `Rows`. With `reset`, remember y's form."""
        raise NotImplementedError

    def _outputs(self, X: Matrix) -> Floats:
        """One column per output or class, for a checked X."""
        return self._network.outputs(X, self.n_jobs)

    def _per_output(self, values: NDArray[Any]) -> Any:
        """`values`, without their last axis if the target was one-dimensional."""
        return values

    def __elmx_row_shape__(self) -> tuple[int, ...]:
        return ()

    def __sklearn_is_fitted__(self) -> bool:
        return "n_features_in_" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _check_features(self, X: Any, reset: bool) -> Matrix:
        X = unmasked(X)
        units = time_units(X)
        fitted = units if reset else self._time_units
        convert = partial(as_counts, units=units, fitted=fitted) if units or fitted else None
        checked = validate_columns(
            self, X, reset=reset, convert=convert, dtype=FLOAT_TYPES, accept_sparse="csr"
        )
        # scikit-learn tracks only names that are text, and would use others by position.
        has_names = hasattr(self, "feature_names_in_")
        labels = [] if has_names else [str(label) for label in getattr(X, "columns", ())]
        if reset:
            self._column_labels, self._time_units = labels, units
        elif labels != self._column_labels and sorted(labels) == sorted(self._column_labels):
            raise ValueError("The columns of X must be in the same order as they were in fit.")
        return kernel_ready(checked)

    def _is_small_and_plain(self, X: Any) -> bool:
        """Whether X can skip the general checks, which take longer than predicting a row does."""
        return bool(
            type(X) is np.ndarray
            and X.dtype in _FLOAT_DTYPES
            and X.shape[1:] == (vars(self).get("n_features_in_"),)
            and 0 < X.size <= 4096
            and "feature_names_in_" not in vars(self)
            and all_finite(X)
        )

    def _check_input(self, X: Any) -> Matrix:
        """X as `_outputs` takes it."""
        if self._is_small_and_plain(X):
            return kernel_ready(X)
        check_is_fitted(self)
        if is_records(X) and (plain := plain_records(self, X)) is not None:
            return plain
        return self._check_features(X, reset=False)

    def _check_rows(
        self, X: Any, y: Any, sample_weight: ArrayLike | None, reset: bool = True, suffix: str = ""
    ) -> Rows:
        """`_as_rows` for a whole table of the user's, whose arguments' names end in `suffix`."""
        if type(X) is not np.ndarray:  # Looking for an index is slow beside learning one row.
            warn_of_other_order(X, **{"y" + suffix: y, "sample_weight" + suffix: sample_weight})
        rows = self._as_rows(X, y, sample_weight, reset)
        if len(rows) == 1:
            return rows
        warn_of_huge_weights(rows.weights, "sample_weight" + suffix)
        if not rows.n_classes and rows.targets is not None:
            warn_of_huge_targets(rows.targets, rows.weights, "y" + suffix)
        return rows

    def _as_rows(self, X: Any, y: Any, sample_weight: ArrayLike | None, reset: bool = True) -> Rows:
        """The checked rows, without those of weight zero."""
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        is_plain = not reset and self._is_small_and_plain(X)
        X = kernel_ready(X) if is_plain else self._check_features(X, reset)
        targets, n_classes = self._encode_targets(y, reset)
        if len(targets) != X.shape[0]:
            raise ValueError(
                f"X and y have inconsistent numbers of samples: {X.shape[0]} and {len(targets)}."
            )
        weights = check_weights(sample_weight, len(targets))
        rows = Rows(X, targets=targets, n_classes=n_classes, weights=weights)
        if weights is not None and not weights.all():
            rows = replace(rows, index=np.flatnonzero(weights))
        return rows


@dataclass_transform(kw_only_default=True, eq_default=False)
def parameters(cls: type[Subclass]) -> type[Subclass]:
    """Make the annotated attributes keyword-only parameters. A subclass can change a default."""
    return dataclass(cls, kw_only=True, eq=False, repr=False)


@parameters
class RandomLayerEstimator(Estimator):
    """An estimator whose hidden layers start as random draws. It fits a `RowSource`."""

    n_hidden: Any = 50
    activation: str = "sigmoid"
    activation_params: Mapping[str, float] | None = None
    weight_scale: float | str = 1.0
    scaling: str | None = "standard"
    random_state: Any = None
    n_jobs: int | None = None
    verbose: int = 0

    _saved_as: ClassVar = {
        "network": "_network",
        "column_labels": "_column_labels",
        "time_units": "_time_units",
    }
    _fits_from_sums: ClassVar[bool] = True
    """Whether `_fit_table` leaves the rows themselves alone, so that they can be on a cluster."""

    def _check_params(self) -> None:
        self._activation()
        check_number("weight_scale", self._weight_scale(), options=["auto"])
        check_option("scaling", self._scaling(), SCALINGS)
        if not isinstance(self.verbose, bool | np.bool_):
            check_count("verbose", self.verbose, least=0)

    def _activation(self) -> Activation:
        return make_activation(self.activation, self.activation_params)

    def _weight_scale(self) -> float | str:
        """The parameter, or what it stands for where that depends on another."""
        return self.weight_scale

    def _scaling(self) -> str | None:
        """Likewise, one of `SCALINGS`."""
        return self.scaling

    def _draw_layers(
        self, count: int, width: int, table: RowSource, rng: np.random.Generator
    ) -> Layers:
        """Random layers for a scaled table."""
        n_inputs, n_outputs = table.n_features, table.rows.n_outputs
        require_layers(count, width, n_inputs, n_outputs, table.workers.n_threads)
        assert table.rows.scaling is not None
        return draw_layers(
            count, width, self._activation(), self._weight_scale(), table.rows.scaling, rng
        )

    def _fit_table(self, table: RowSource) -> None:
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to the rows of X and their targets y. A fit that fails changes nothing.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
        y : array-like of shape (n_rows,) or, for a regressor, (n_rows, n_outputs)
        sample_weight : array-like of shape (n_rows,), optional
            What each row's squared error is multiplied by. A row of weight zero is left out.

        Returns
        -------
        self
        """
        self._check_params()
        with self._all_or_nothing(), Workers(self.n_jobs) as workers:
            self._fit_table(RowSource(self._check_rows(X, y, sample_weight), workers))
        return self

    def __elmx_export__(self) -> list[Any] | None:
        if type(self)._outputs is not Estimator._outputs:
            return None
        needs_cutoff = is_classifier(self) and not self._network.vote
        return [self._network, SoftCutoff()] if needs_cutoff else [self._network]

    def __elmx_fit_partitions__(self, table: PartitionedTable) -> None:
        if not self._fits_from_sums:
            raise TypeError(
                f"elmx.dask cannot fit a {type(self).__name__}, which needs all the rows at once."
            )
        self._check_params()
        example, y = table.examples()
        # Without a fitted state, this copy is light enough to send with every pass.
        reader = type(self)()
        with self._all_or_nothing(), Workers(self.n_jobs) as workers:
            for each in (self, reader):
                X = each._check_features(example, reset=True)
                targets, n_classes = each._encode_targets(y, reset=True)
            empty = Rows(X[:0], targets=targets[:0], n_classes=n_classes)
            self._fit_table(
                table.row_source(
                    lambda batch: reader._as_rows(batch.X, batch.y, batch.weights, reset=False),
                    empty,
                    workers,
                )
            )


class SingleLayerEstimator(RandomLayerEstimator):
    """Shows the parts of a model with one hidden layer."""

    @property
    def n_hidden_(self) -> int:
        return self._network.layers.width

    @property
    def hidden_weights_(self) -> Floats:
        return self._network.layers.theta[0, :-1]

    @property
    def hidden_biases_(self) -> Floats:
        return self._network.layers.theta[0, -1]

    @property
    def coef_(self) -> Floats:
        refuse_feature_selectors(self)
        return self._network.coef[0]

    @property
    def intercept_(self) -> Floats:
        return self._network.intercept

    def hidden_matrix(self, X: Any) -> Floats:
        """What the output weights apply to: the values of the nodes.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)

        Returns
        -------
        ndarray of shape (n_rows, n_columns)
            It has a column for each row of `coef_`.
        """
        X = self._check_input(X)
        return self._network.hidden_matrix(X, self.n_jobs)
