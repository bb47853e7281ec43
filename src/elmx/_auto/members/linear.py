"""The features themselves as nodes: a generalised linear model with a ridge penalty."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from elmx._auto.explain.permutations import Permutations
from elmx._auto.members.base import Member, ShapleyTerm, split_nodes
from elmx._auto.members.feature_map import FeatureMap
from elmx._kernels.auto import nodes
from elmx._kernels.auto.inputs import LinearNodes
from elmx._typing import Float32Array, Floats, Indices, Int32Array


@dataclass(frozen=True)
class LinearMember(Member):
    """`view` has no projection. `coef` has shape (1 + nodes, outputs), the intercept first."""

    view: FeatureMap
    coef: Floats

    def __len__(self) -> int:
        return len(self.view.columns)

    def scores(self, X_binned: Float32Array) -> Floats:
        return nodes.outputs(LinearNodes(len(self)), self.view(X_binned), self.coef)

    def features_read(self) -> Indices:
        return self.view.columns.astype(np.intp)

    def scaled(self, weight: float) -> Self:
        return replace(self, coef=weight * self.coef)

    def split_closed_form(self, owners: Int32Array) -> tuple[list[Member], list[Member]]:
        return split_nodes(owners[self.view.columns] >= 0, self.coef, self._of_nodes)

    def _of_nodes(self, kept: Indices, coef: Floats) -> Member:
        return LinearMember(FeatureMap(self.view.columns[kept], self.view.levels[kept]), coef)

    def shapley_terms(
        self, owners: Int32Array, background: Float32Array, n_players: int
    ) -> Sequence[ShapleyTerm]:
        return [_LinearTerm(self, owners, background, n_players)]


class _LinearTerm(ShapleyTerm):
    def __init__(
        self, member: LinearMember, owners: Int32Array, background: Float32Array, n_players: int
    ) -> None:
        coef = member.coef[1:]
        self._view, self._shape = member.view, (coef.shape[1], n_players, -1)
        node, output = np.indices(coef.shape).reshape(2, -1)
        slots = output * n_players + owners[member.view.columns[node]]
        shape = coef.shape[1] * n_players, len(member)
        self._weights = sparse.csr_array((coef.ravel(), (slots, node)), shape)
        self._background = self.read(background)

    def read(self, X_binned: Float32Array) -> Floats:
        """Each player's part in the scores, of shape (outputs, players, rows)."""
        return (self._weights @ self._view(X_binned)).reshape(self._shape)

    def values(self, rows: np.ndarray, shares: Floats) -> Floats:
        return rows - self._background @ shares[:, None]

    def changes(self, rows: np.ndarray, permutations: Permutations) -> Floats:
        orders = permutations.orders
        theirs = self._background[:, orders, permutations.donors[:, None], None]
        return np.pad(rows[:, orders] - theirs, [(0, 0), (0, 0), (1, 0), (0, 0)])
