"""Bases fitted on disjoint parts of the rows, under a top layer that weighs them."""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np
from tqdm import tqdm

from elmx._data.row_source import RowSource
from elmx._data.scaling import scaled_table
from elmx._data.splits import disjoint_parts
from elmx._kernels.inputs import Layers
from elmx._layers.network import Network
from elmx._layers.stacking import Stack
from elmx._solvers.norm_constrained import SphereFit
from elmx._solvers.ridge import fit_ridge
from elmx._utils.validation import check_count, make_rng
from elmx.estimators._base import RandomLayerEstimator, parameters


@parameters
class StackedEstimator(RandomLayerEstimator):
    """The same `random_state` gives every subclass the same parts and hidden layers."""

    n_bases: Any = 5
    scaling: str | None = "minmax"

    _size_options: ClassVar[tuple[str, ...]] = ()

    def _check_params(self) -> None:
        super()._check_params()
        check_count("n_hidden", self.n_hidden, options=self._size_options)
        check_count("n_bases", self.n_bases, options=self._size_options)

    @property
    def n_bases_(self) -> int:
        return len(self._network.layers)

    @property
    def n_hidden_(self) -> int:
        return self._network.layers.width

    def _sizes(self, table: RowSource) -> tuple[int, int]:
        """The number of bases, and their width."""
        return self.n_bases, self.n_hidden

    def _fit_base(self, part: RowSource, layer: Layers, whole: RowSource) -> SphereFit:
        """By default, least squares."""
        return SphereFit.of_ridge(fit_ridge(part, layer, 0.0).coef, 0.0)

    def _fit_top(self, stack: Stack) -> list[SphereFit]:
        """One fit per output."""
        raise NotImplementedError

    def _keep_fits(self, table: RowSource, bases: list[SphereFit], tops: list[SphereFit]) -> None:
        self.member_weights_ = self._per_output(np.hstack([top.coef for top in tops]))

    def _fit_bases(
        self, table: RowSource, layers: Layers, rng: np.random.Generator
    ) -> list[SphereFit]:
        """Fit each layer to its own part of the rows."""
        parts = disjoint_parts(table, len(layers), int(rng.integers(2**63)))
        fits = table.workers.map(
            lambda i: self._fit_base(parts[i], layers[i : i + 1], table), range(len(layers))
        )
        return list(tqdm(fits, "bases", len(layers)) if self.verbose else fits)

    def _fit_table(self, table: RowSource) -> None:
        if not isinstance(self.n_bases, str) and self.n_bases > table.totals.n_rows:
            raise ValueError(
                "Each base needs a row, so n_bases must be at most "
                f"n_samples={table.totals.n_rows}; got {self.n_bases}."
            )
        table = scaled_table(self._scaling(), table)
        sizes, rng = self._sizes(table), make_rng(self.random_state)
        self._fit_layers(table, self._draw_layers(*sizes, table, rng), rng)

    def _fit_layers(self, table: RowSource, layers: Layers, rng: np.random.Generator) -> None:
        bases = self._fit_bases(table, layers, rng)
        coef = np.array([base.coef for base in bases])
        tops = self._fit_top(Stack(table, layers, coef))
        weights = np.hstack([top.coef for top in tops])
        self._network = Network.in_target_units(table.rows, layers, coef * weights[:, None])
        self._keep_fits(table, bases, tops)
