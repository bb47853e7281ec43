"""The fitted member whose nodes are products of ramps."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Self

import numpy as np

from elmx._auto.explain.permutations import Permutations
from elmx._auto.members.base import FEW_ROWS, Member, ShapleyTerm, split_nodes
from elmx._kernels.auto import nodes, shapley
from elmx._kernels.auto.few_rows import RowRamps
from elmx._kernels.auto.inputs import RampNodes
from elmx._typing import Float32Array, Floats, Indices, Int32Array


@dataclass(frozen=True)
class RampMember(Member):
    """The ramps read the bins. `coef` has shape (1 + nodes, outputs), the intercept first."""

    ramps: RampNodes
    coef: Floats
    position = 1

    def __len__(self) -> int:
        return len(self.ramps)

    @cached_property
    def _by_row(self) -> RowRamps:
        return RowRamps(self.ramps, self.coef)

    def scores(self, X_binned: Float32Array) -> Floats:
        if X_binned.shape[1] <= FEW_ROWS:
            return self._by_row.outputs(X_binned)
        return nodes.outputs(self.ramps, X_binned, self.coef)

    def features_read(self) -> Indices:
        return self.ramps.inputs[self.ramps.inputs >= 0].astype(np.intp)

    def scaled(self, weight: float) -> Self:
        return replace(self, coef=weight * self.coef)

    @classmethod
    def merge(cls, weighted: Sequence[tuple[Self, float]]) -> Sequence[Member]:
        members = [member.scaled(weight) for member, weight in weighted]
        ramps = reduce(operator.add, (member.ramps for member in members))
        intercept = sum(member.coef[:1] for member in members)
        coef = np.concatenate([intercept, *(member.coef[1:] for member in members)])
        # They were fitted in float32, and a file need hold no more.
        return [cls(ramps, coef.astype(np.float32).astype(np.float64))]

    def split_closed_form(self, owners: Int32Array) -> tuple[list[Member], list[Member]]:
        inputs = self.ramps.inputs
        has_one_owner = (inputs < 0) | (owners[inputs] >= 0)
        return split_nodes(has_one_owner.min(axis=1), self.coef, self._of_nodes)

    def _of_nodes(self, kept: Indices, coef: Floats) -> Member:
        return RampMember(self.ramps[kept], coef)

    def shapley_terms(
        self, owners: Int32Array, background: Float32Array, n_players: int
    ) -> Sequence[ShapleyTerm]:
        return [_RampTerm(self, owners, background, n_players)]


class _RampTerm(ShapleyTerm):
    def __init__(
        self, member: RampMember, owners: Int32Array, background: Float32Array, n_players: int
    ) -> None:
        self._nodes = member.ramps, np.ascontiguousarray(member.coef[1:]), owners
        self._background, self._n_players = background, n_players

    def values(self, rows: np.ndarray, shares: Floats) -> Floats:
        return shapley.ramp_values(*self._nodes, rows, self._background, shares, self._n_players)

    def changes(self, rows: np.ndarray, permutations: Permutations) -> Floats:
        donors, ranks = permutations.donors, permutations.ranks
        return shapley.ramp_changes(*self._nodes, rows, self._background, donors, ranks)
