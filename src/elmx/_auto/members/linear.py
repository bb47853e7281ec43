"""The features themselves as nodes: a generalised linear model with a ridge penalty."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from elmx._auto import tuning
from elmx._auto.explain.permutations import Permutations
from elmx._auto.members.base import Member, ShapleyTerm, split_nodes
from elmx._auto.members.chooser import Chooser
from elmx._auto.members.feature_map import FeatureMap
from elmx._auto.members.learner import Fit, Pilot, TrainingSet
from elmx._auto.members.newton import NewtonState
from elmx._kernels.auto import nodes
from elmx._kernels.auto.inputs import LinearNodes
from elmx._typing import Float32Array, Floats, Indices, Int32Array
from elmx._utils.parallel import Workers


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

    def values(self, rows: np.ndarray) -> Floats:
        return rows - self._background.mean(axis=2, keepdims=True)

    def changes(self, rows: np.ndarray, permutations: Permutations) -> Floats:
        orders = permutations.orders
        theirs = self._background[:, orders, permutations.donors[:, None], None]
        return np.pad(rows[:, orders] - theirs, [(0, 0), (0, 0), (1, 0), (0, 0)])


def _view(data: TrainingSet) -> FeatureMap:
    """A feature's bins end with the last row's value, and so would a line along it.

    So where the held-out rows lie beyond the training ones, as they do in time, a line that served
    them would fail the rows to come. Such a feature has no say, and the trend stands in for it.
    """
    levels, fold = data.scalings.standard, data.fold
    train = data.X_binned[: len(levels), : fold.n_train]
    held_out = data.X_binned[: len(levels), fold.held_out]
    is_beyond = (held_out > train.max(axis=1)[:, None]) | (held_out < train.min(axis=1)[:, None])
    levels = levels * (is_beyond.mean(axis=1, keepdims=True) <= 0.5)
    if data.trend is not None:
        times = data.X_binned[data.trend]
        trend = (np.arange(levels.shape[1]) - times.mean()) / (times.std() + 1e-9)
        levels = np.vstack([levels, trend], dtype=np.float32)
    return FeatureMap(np.arange(len(levels), dtype=np.int32), levels)


def _fit_linear(data: TrainingSet, workers: Workers) -> Fit:
    view, n_train = _view(data), data.fold.n_train
    layer, inputs = LinearNodes(len(view.columns)), view(data.X_binned)
    state, chooser = NewtonState(data, workers), Chooser[Member](data)
    coef, signs = np.zeros((2, len(data.y), len(layer) + 1)), data.signs[: len(layer)]
    # From heavy penalties down, each fit is a good start for the next.
    row_curvature = float(state.hessians[:, :n_train].mean())
    first_alpha = row_curvature * min(n_train, tuning.LINEAR_FIRST_ALPHA)
    for step in range(tuning.LINEAR_N_ALPHAS):
        alpha = first_alpha / tuning.LINEAR_ALPHA_STEP**step
        coef = state.resolve(layer, inputs, coef, alpha, signs)
        if step == 0 and not data.loss.is_quadratic:
            coef = state.resolve(layer, inputs, coef, alpha, signs)
        member = LinearMember(view, state.final_coef(coef))
        improves = chooser.offer(member, state.held_out(), tuning.SEARCH_MARGIN)
        if not improves and step > 1:
            break
    return Fit((chooser.best,), chooser.held_out)


@dataclass
class LinearLearner:
    folds: list[TrainingSet]

    def fit(self, pilots: list[Pilot], workers: Workers) -> list[Fit] | None:
        width = max(len(data.scalings.rank) for data in self.folds)
        work = self.folds[0].y.size * width**2
        if width > tuning.LINEAR_MOST_COLUMNS or work > tuning.LINEAR_MOST_WORK:
            return None
        return workers.share(_fit_linear, self.folds)
