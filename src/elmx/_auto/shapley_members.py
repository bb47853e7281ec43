"""What the members' structure saves in Shapley values: closed forms, and cheap steps on a walk."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from elmx._auto.columns import Columns, ColumnSources
from elmx._auto.ensemble import Ensemble, FoldModel
from elmx._auto.members import (
    CENTRE_UNIT,
    FeatureMap,
    GlobalMember,
    Layer,
    Member,
    RadialLayer,
    RadialMember,
)
from elmx._auto.shapley import Permutations, players_of
from elmx._kernels.auto import shapley
from elmx._kernels.auto.inputs import LinearNodes, PaddedParts, RampNodes
from elmx._typing import Float32Array, Floats, Int32Array
from elmx._utils.parallel import even_slices

_TILE_ROWS = 32
_TILE_VALUES = 1 << 18


def _owners(fold: FoldModel, sources: ColumnSources) -> Int32Array:
    """The player of each binned column, and −1 for a sparse layer's output, which has several."""
    columns = fold.features.sources(sources)[fold.grid.columns]
    return np.where(columns < 0, -1, np.searchsorted(players_of(sources), columns)).astype(np.int32)


def _separable(member: Member, owners: Int32Array) -> NDArray[np.bool_]:
    """For each node, whether it is of a kind known here, and each of its inputs has one player."""
    if isinstance(member, RadialMember):
        return np.full(len(member), (owners[member.columns] >= 0).all())
    nodes, view = member.layer.nodes, member.layer.view
    if isinstance(nodes, RampNodes) and not view and nodes.inputs.shape[1] <= shapley.MOST_RAMPS:
        return np.where(nodes.inputs < 0, 0, owners[nodes.inputs]).min(axis=1) >= 0
    if isinstance(nodes, LinearNodes) and view and view.projection is None:
        return owners[view.columns] >= 0
    return np.zeros(len(member), bool)


def _some_nodes(member: GlobalMember, chosen: NDArray[np.bool_]) -> list[Member]:
    """A member of the chosen nodes, if there are any. The first node carries the intercept."""
    if chosen.all() or not chosen.any():
        return [member] * bool(chosen.any())
    nodes, view, kept = member.layer.nodes, member.layer.view, np.flatnonzero(chosen)
    if isinstance(nodes, RampNodes):
        layer = Layer(nodes[kept])
    else:
        assert view is not None
        layer = Layer(LinearNodes(len(kept)), FeatureMap(view.columns[kept], view.levels[kept]))
    return [GlobalMember(layer, np.vstack([member.coef[0] * chosen[0], member.coef[1 + kept]]))]


def split_closed_forms(ensemble: Ensemble, sources: ColumnSources) -> tuple[Ensemble, Ensemble]:
    """The nodes whose values have a closed form, and the rest. Either may have no folds.

    Values add up over nodes only if the prediction does, so a link leaves none in the first.
    """
    sides: tuple[list[FoldModel], list[FoldModel]] = [], []
    for fold in ensemble.folds:
        owners = _owners(fold, sources)
        closed: list[Member] = []
        rest: list[Member] = []
        for member in fold.members:
            if isinstance(member, RadialMember) or ensemble.loss.link != "identity":
                rest.append(member)
            else:
                chosen = _separable(member, owners)
                closed += _some_nodes(member, chosen)
                rest += _some_nodes(member, ~chosen)
        for side, members in zip(sides, (closed, rest), strict=True):
            side += [replace(fold, members=tuple(members))] * bool(members)
    return replace(ensemble, folds=tuple(sides[0])), replace(ensemble, folds=tuple(sides[1]))


def is_separable(ensemble: Ensemble, sources: ColumnSources) -> bool:
    """Whether `MemberGame` can take it."""
    return all(
        _separable(member, _owners(fold, sources)).all()
        for fold in ensemble.folds
        for member in fold.members
    )


def _padded(count: np.ndarray | int) -> np.ndarray:
    return np.asarray(-(-count // shapley.PADDING) * shapley.PADDING)


def padded_parts(layer: RadialLayer, points: Float32Array) -> PaddedParts:
    """`points` are the member's centres through the layer's view, of shape (inputs, centres)."""
    depth, counts, mixing = len(points), np.diff(layer.starts), None
    starts = np.append(0, _padded(counts).cumsum()).astype(np.int32)
    origins = np.zeros((len(counts), int(_padded(depth))), np.float32)
    centres = np.zeros((depth, max(starts[-1], 1)), np.float32)
    coef = np.zeros((layer.coef.shape[1], centres.shape[1]), np.float32)
    for part in np.flatnonzero(counts):
        given = slice(layer.starts[part], layer.starts[part + 1])
        placed = slice(starts[part], starts[part] + counts[part])
        own = points[:, layer.order[given]]
        origins[part, :depth] = own.mean(axis=1)
        centres[:, placed] = (own - origins[part, :depth, None]) * layer.factors[part]
        coef[:, placed] = layer.coef[given].T
    if (projection := layer.view.projection) is not None:
        mixing = np.zeros((projection.shape[1], origins.shape[1]), np.float32)
        mixing[:, :depth] = projection.T
    return PaddedParts(
        layer.kind,
        layer.partition.splits,
        layer.partition.thresholds,
        starts,
        layer.factors,
        origins,
        centres,
        mixing,
        centres if mixing is None else mixing[:, :depth] @ centres,
        np.ascontiguousarray(layer.intercepts),
        coef,
    )


class _RampTerm:
    """Like the other terms, it has the background's bins, and takes the rows' through `read`."""

    def __init__(self, member: GlobalMember, owners: Int32Array, background: Float32Array) -> None:
        assert isinstance(member.layer.nodes, RampNodes)
        self._given = member.layer.nodes, np.ascontiguousarray(member.coef[1:]), owners
        self._background = background

    def read(self, X_binned: Float32Array) -> Float32Array:
        return X_binned

    def values(self, rows: Float32Array, n_players: int) -> Floats:
        return shapley.ramp_values(*self._given, rows, self._background, n_players)

    def changes(self, rows: Float32Array, walks: Permutations) -> Floats:
        return shapley.ramp_changes(*self._given, rows, self._background, walks.donors, walks.ranks)


class _LinearTerm:
    def __init__(
        self, member: GlobalMember, owners: Int32Array, background: Float32Array, n_players: int
    ) -> None:
        assert member.layer.view is not None
        self._layer, self._shape = member.layer, (member.coef.shape[1], n_players, -1)
        nodes, outputs = np.indices(member.coef[1:].shape).reshape(2, -1)
        slots = outputs * n_players + owners[member.layer.view.columns[nodes]]
        self._weights = sparse.csr_array(
            (member.coef[1:].ravel(), (slots, nodes)), (self._shape[0] * n_players, len(member))
        )
        self._background = self.read(background)

    def read(self, X_binned: Float32Array) -> Floats:
        """Each player's part in the scores, of shape (outputs, players, rows)."""
        return (self._weights @ self._layer.inputs(X_binned)).reshape(self._shape)

    def values(self, rows: Floats, n_players: int) -> Floats:
        return rows - self._background.mean(axis=2, keepdims=True)

    def changes(self, rows: Floats, walks: Permutations) -> Floats:
        theirs = self._background[:, walks.orders, walks.donors[:, None], None]
        return np.pad(rows[:, walks.orders] - theirs, [(0, 0), (0, 0), (1, 0), (0, 0)])


class _RadialTerm:
    def __init__(
        self,
        member: RadialMember,
        layer: RadialLayer,
        owners: Int32Array,
        background: Float32Array,
        n_players: int,
    ) -> None:
        view, columns = layer.view, member.columns[layer.view.columns]
        order = np.argsort(owners[columns], kind="stable")
        self._view = FeatureMap(columns[order], view.levels[order])
        self._bounds = np.searchsorted(owners[columns[order]], range(n_players + 1)).astype(
            np.int32
        )
        # Each player's lines are put together, and what refers to the lines follows them.
        points, partition = view(member.centres * CENTRE_UNIT), layer.partition
        if view.projection is None:
            points, splits = points[order], np.argsort(order).astype(np.int32)[partition.splits]
            layer = replace(layer, partition=replace(partition, splits=splits))
        else:
            layer = replace(layer, view=replace(view, projection=view.projection[:, order]))
        self._layer, self._parts = layer, padded_parts(layer, points)
        self._background = self.read(background)

    def read(self, X_binned: Float32Array) -> Float32Array:
        return self._view(X_binned).T.copy()

    def changes(self, rows: Float32Array, walks: Permutations) -> Floats:
        outputs = shapley.radial_outputs(
            self._parts, self._bounds, rows, self._background, walks.donors, walks.orders
        )
        scores = self._layer.from_outputs(outputs)
        return np.diff(scores, axis=2, prepend=scores[:, :, :1])


class MemberGame:
    """The games of many rows, for a separable ensemble. Values are (rows, players, outputs)."""

    def __init__(self, ensemble: Ensemble, sources: ColumnSources, background: Columns) -> None:
        self._ensemble, self.players = ensemble, players_of(sources)
        binned, n = ensemble.binned(background), len(self.players)
        self._starts = ensemble.scores(binned)
        self._terms: list[tuple[int, Any]] = []
        for index, (fold, bins) in enumerate(zip(ensemble.folds, binned, strict=True)):
            owners = _owners(fold, sources)
            for member in fold.members:
                if isinstance(member, RadialMember):
                    for layer in member.layers:
                        self._terms.append((index, _RadialTerm(member, layer, owners, bins, n)))
                elif member.layer.view is None:
                    self._terms.append((index, _RampTerm(member, owners, bins)))
                else:
                    self._terms.append((index, _LinearTerm(member, owners, bins, n)))
        self._row_values = (n + 1) * len(self._starts)
        self.tile_rows = int(np.clip(_TILE_VALUES // self._row_values, 1, _TILE_ROWS))

    def _read(self, rows: Columns) -> list[tuple[Any, np.ndarray]]:
        binned = self._ensemble.binned(rows)
        return [(term, term.read(binned[index])) for index, term in self._terms]

    def exact(self, rows: Columns) -> Floats:
        """For the first of the ensembles that `split_closed_forms` gives."""
        values = sum(term.values(inputs, len(self.players)) for term, inputs in self._read(rows))
        return np.transpose(values) * self._ensemble.scale

    def sampled(self, rows: Columns, permutations: Permutations) -> Floats:
        terms, totals = self._read(rows), np.zeros(())
        most = _TILE_VALUES // (self._row_values * self.tile_rows)
        for part in even_slices(len(permutations), most):
            walks = permutations[part]
            scores = np.cumsum(sum(term.changes(inputs, walks) for term, inputs in terms), axis=2)
            scores += self._starts[:, walks.donors, None, None]
            steps = np.diff(self._ensemble.loss.inverse_link(scores), axis=2)
            totals = totals + steps[:, np.arange(len(walks))[:, None], walks.ranks].sum(axis=1)
        return totals.T * (self._ensemble.scale / len(permutations))
