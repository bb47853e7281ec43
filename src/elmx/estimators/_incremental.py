"""An ELM that goes on learning: from batches, or from a stream of single rows."""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import fields
from functools import cache, lru_cache
from numbers import Real
from typing import Any

from numpy.typing import ArrayLike

from elmx._data.row_source import RowSource, Totals
from elmx._data.row_weights import aged, decay_after
from elmx._kernels.inputs import Activation, Layers, Rows
from elmx._kernels.outputs import all_finite
from elmx._layers.late_columns import wake_constant_columns
from elmx._solvers import online
from elmx._solvers.leave_one_out import fit_gcv
from elmx._solvers.ridge import fit_ridge, gram_sums
from elmx._solvers.spectrum import HiddenOverflowError
from elmx._utils.parallel import Workers
from elmx.estimators._base import parameters
from elmx.estimators._ridge import BaseELM

# Rotating rows into a factor beats solving afresh up to about one row for this many nodes.
_NODES_PER_ROW = 4


@cache
def _parameter_getter(cls: Any) -> Callable[[Any], tuple[Any, ...]]:
    """Gives the values of all the parameters, far sooner than `get_params` does."""
    return operator.attrgetter(*(field.name for field in fields(cls)))


@lru_cache(maxsize=64, typed=True)
def _checked_activation(cls: Any, *values: Any) -> Activation:
    """Check these values of all the parameters. That is slow beside learning one row."""
    model = cls(**{field.name: value for field, value in zip(fields(cls), values, strict=True)})
    model._check_params()
    return model._activation()


@parameters
class IncrementalELM(BaseELM):
    """The work of `partial_fit`."""

    forgetting_factor: float = 1.0

    def _check_params(self) -> None:
        super()._check_params()
        factor = self.forgetting_factor
        if isinstance(factor, bool) or not (isinstance(factor, float | Real) and 0 < factor <= 1):
            raise ValueError(f"forgetting_factor must be above 0 and at most 1; got {factor!r}.")

    def _weighted_batch(self, rows: Rows, is_first: bool) -> Rows:
        """What `_weighted` is to a whole table."""
        return rows

    def _takes_width(self) -> bool:
        """Whether `n_hidden` still describes the fitted layer."""
        return self.n_hidden in ("auto", self.n_hidden_)

    def _check_settings(self) -> None:
        """Check the parameters, and that they still describe the fitted layer."""
        kind: type = type(self)
        try:
            activation = _checked_activation(kind, *_parameter_getter(kind)(self))
        except TypeError:  # A dict among the parameters cannot be the key of a cache.
            self._check_params()
            activation = self._activation()
        if not (
            self._takes_width()
            and activation == self._network.layers.activation
            and self.fit_intercept == self._sums.intercept
        ):
            raise ValueError(
                "partial_fit cannot change n_hidden, the activation or fit_intercept; call fit."
            )

    def _partial_fit(self, X: Any, y: Any, sample_weight: ArrayLike | None) -> None:
        if not self.__sklearn_is_fitted__():
            self._check_params()
            self._start(self._weighted_batch(self._check_rows(X, y, sample_weight), is_first=True))
            return
        self._check_settings()
        rows = self._check_rows(X, y, sample_weight, reset=False)
        rows = self._weighted_batch(rows, is_first=False)
        if n_rows := len(rows):
            self._add_rows(rows, n_rows)

    def _start(self, rows: Rows) -> None:
        """All the first rows count alike for the scaling, however short the memory is."""
        with Workers(self.n_jobs) as workers:
            table = self._scaled(RowSource(rows, workers))
            self._fit_scaled(RowSource(aged(table.rows, self.forgetting_factor), workers))

    def _add_rows(self, rows: Rows, n_rows: int) -> None:
        scaling, layer = wake_constant_columns(
            rows, self._network.scaling, self._network.layers, self.weight_scale, self._spare_seed
        )
        rows = rows.scaled(scaling, self._target_scaling)
        alpha = self.alpha_ if isinstance(self.alpha, str) else float(self.alpha)
        decay = 1.0
        if self.forgetting_factor != 1:
            rows = aged(rows, self.forgetting_factor)
            decay = decay_after(n_rows, self.forgetting_factor)
            alpha = max(alpha, online.least_alpha(self._sums))
        is_short = n_rows == 1 or n_rows <= layer.width // _NODES_PER_ROW
        if is_short and not self._is_time_to_choose_alpha(n_rows):
            self._update(rows, layer, alpha, decay)
        else:
            self._solve_afresh(rows, layer, alpha, decay)

    def _is_time_to_choose_alpha(self, n_new: int) -> bool:
        """A choice costs as much as thousands of rows do, so it waits until many are new.

        That is when the count of rows passes a power of two, or a multiple of the memory.
        """
        if not isinstance(self.alpha, str):
            return False
        before, after = self._totals.n_rows, self._totals.n_rows + n_new
        if before.bit_length() < after.bit_length():
            return True
        if self.forgetting_factor == 1:
            return False
        memory = round(1 / (1 - float(self.forgetting_factor)))
        return before // memory < after // memory

    def _update(self, rows: Rows, layer: Layers, alpha: float, decay: float) -> None:
        self._sums, energy = online.add_rows(self._sums, rows, layer, alpha, decay)
        if rows.weights is None:
            n_rows = len(rows)
            totals = Totals(n_rows, float(n_rows), float(n_rows), energy, least_weight=1.0)
        else:
            totals = Totals.of(rows)
        self._totals = self._totals.faded(decay) + totals
        coef = self._sums.coef(alpha)
        if not all_finite(coef):
            raise HiddenOverflowError
        self._keep_weights(rows, layer, coef, alpha)

    def _solve_afresh(self, rows: Rows, layer: Layers, alpha: float, decay: float) -> None:
        with Workers(self.n_jobs) as workers:
            table, earlier = RowSource(rows, workers), self._sums.row_sums().faded(decay)
            self._totals = self._totals.faded(decay) + table.totals
            if isinstance(self.alpha, str):
                fit = fit_gcv(gram_sums(table, layer, earlier.intercept, earlier), self._totals)
            else:
                fit = fit_ridge(table, layer, alpha, earlier.intercept, earlier)
        self._keep_fit(rows, layer, fit)
