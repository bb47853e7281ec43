"""Bases fitted on disjoint parts of the rows, under a top layer that weighs them."""

from __future__ import annotations

import numpy as np
from tqdm import tqdm

from elmx._data.row_source import RowSource
from elmx._data.scaling import scaled_table
from elmx._data.splits import disjoint_parts
from elmx._kernels.inputs import Layers
from elmx._layers.network import Network
from elmx._layers.stacking import Stack
from elmx._solvers.norm_constrained import SphereFit
from elmx._utils.validation import check_count, make_rng
from elmx.estimators._base import RandomLayerEstimator, parameters


@parameters
class StackedEstimator(RandomLayerEstimator):
    """The same `random_state` gives every subclass the same parts and hidden layers."""

    n_bases: int = 5
    scaling: str | None = "minmax"

    def _check_params(self) -> None:
        super()._check_params()
        check_count("n_hidden", self.n_hidden)
        check_count("n_bases", self.n_bases)

    def _fit_base(self, part: RowSource, layer: Layers, whole: RowSource) -> SphereFit:
        raise NotImplementedError

    def _fit_top(self, stack: Stack) -> list[SphereFit]:
        """One fit per output."""
        raise NotImplementedError

    def _keep_fits(self, table: RowSource, bases: list[SphereFit], tops: list[SphereFit]) -> None:
        self.member_weights_ = self._per_output(np.hstack([top.coef for top in tops]))

    def _fit_bases(
        self, table: RowSource, n_bases: int, width: int, rng: np.random.Generator
    ) -> tuple[Layers, list[SphereFit]]:
        """Draw the layers, and fit each to its own part of a scaled table."""
        if n_bases > table.totals.n_rows:
            raise ValueError(
                "Each base needs a row, so n_bases must be at most "
                f"n_samples={table.totals.n_rows}; got {n_bases}."
            )
        layers = self._draw_layers(n_bases, width, table, rng)
        parts = disjoint_parts(table, n_bases, int(rng.integers(2**63)))
        fits = table.workers.map(
            lambda i: self._fit_base(parts[i], layers[i : i + 1], table), range(n_bases)
        )
        return layers, list(tqdm(fits, "bases", n_bases) if self.verbose else fits)

    def _fit_table(self, table: RowSource) -> None:
        table, rng = scaled_table(self.scaling, table), make_rng(self.random_state)
        layers, bases = self._fit_bases(table, self.n_bases, self.n_hidden, rng)
        coef = np.array([base.coef for base in bases])
        tops = self._fit_top(Stack(table, layers, coef))
        weights = np.hstack([top.coef for top in tops])
        self._network = Network.in_target_units(table.rows, layers, coef * weights[:, None])
        self._keep_fits(table, bases, tops)
