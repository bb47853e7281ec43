"""RVFL layers, whose hidden matrix is their nodes followed by the scaled inputs.

In the ensemble deep form, each layer after the first reads the hidden matrix of the one before.
Those matrices exist for a run of rows at a time, and one pass serves all the layers.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from elmx._data.row_source import RowSource, add_in_place, merged_r_factors
from elmx._kernels import outputs, simd, sums
from elmx._kernels.inputs import Layers, Rows, Scaling
from elmx._layers.hidden import used_rows, weight_scales
from elmx._layers.network import Network
from elmx._solvers.spectrum import HiddenOverflowError
from elmx._typing import Floats, Indices, Matrix
from elmx._utils.parallel import Workers, even_slices

Part = TypeVar("Part")

# Counting each stored value as this many multiply-adds keeps a narrow run's matrix near 2 MB.
_STORAGE_WORK = 800
_PIECE_VALUES = 1 << 17


def draw_deep_layers(
    count: int, first: Layers, weight_scale: float | str, scaling: Scaling, rng: np.random.Generator
) -> Floats:
    """Layers that follow `first`, of shape (count, nodes + features + 1, nodes)."""
    width, used = first.width, used_rows(scaling)
    n_inputs = int(used.sum()) - 1
    if isinstance(weight_scale, str) and first.activation.name not in simd.RADIAL:
        # Scaled as one set, the many nodes would drown the few inputs.
        links = weight_scales(first.activation, weight_scale, width)[:-1]
        scales = np.vstack([links, weight_scales(first.activation, weight_scale, n_inputs)])
    else:
        scales = weight_scales(first.activation, weight_scale, width + n_inputs)
    theta = np.zeros((count, width + len(used), width))
    draws = rng.uniform(-1, 1, (count, len(scales), width))
    theta[:, np.append(np.ones(width, bool), used)] = draws * scales
    return theta


def _dense(rows: Rows) -> Rows:
    X = rows.pick(rows.X)
    return Rows(X.toarray() if sparse.issparse(X) else X, rows.scaling)


def _hidden_matrices(rows: Rows, first: Layers, deep: Floats) -> Iterator[Floats]:
    """Each layer's hidden matrix in turn. They share one array."""
    matrix = np.empty((len(rows), deep.shape[1] - 1))
    nodes, inputs = matrix[:, : first.width], matrix[:, first.width :]
    outputs.hidden_matrix(_dense(rows), None, inputs)
    outputs.hidden_matrix(Rows(inputs), first, nodes)
    yield matrix
    for theta in deep:
        # A tile's rows are read before they are overwritten.
        outputs.hidden_matrix(Rows(matrix), Layers(theta[None], first.activation), nodes)
        yield matrix


@dataclass(frozen=True)
class _DirectLayer(Layers):
    """Wider than its nodes, which tells a kernel to append that many of the last inputs."""

    n_direct: int

    @property
    def width(self) -> int:
        return self.theta.shape[2] + self.n_direct


def _kernel_inputs(rows: Rows, first: Layers, deep: Floats) -> Iterator[tuple[Rows, Layers | None]]:
    """What a kernel is given for each layer in turn. The last layer's nodes are never stored."""
    if len(deep):
        for matrix in _hidden_matrices(rows, first, deep[:-1]):
            yield Rows(matrix), None
    read, last = (Rows(matrix), deep[-1:]) if len(deep) else (_dense(rows), first.theta)
    yield read, _DirectLayer(last, first.activation, rows.X.shape[1])


@dataclass(frozen=True)
class LinkedLayers(Layers):
    """The first layer, the `deep` ones after it, and the ascending `depths` of those in use."""

    deep: Floats
    depths: Indices

    def __len__(self) -> int:
        return len(self.depths)

    def __getitem__(self, which: slice | Indices) -> LinkedLayers:
        return replace(self, depths=self.depths[which])

    @property
    def width(self) -> int:
        return self.deep.shape[1] - 1

    def each(self, rows: Rows) -> Iterator[tuple[Rows, Layers | None]]:
        own = {name: getattr(rows, name) for name in ("targets", "weights", "copies")}
        own = {name: None if values is None else rows.pick(values) for name, values in own.items()}
        first, deep = Layers(self.theta, self.activation), self.deep[: self.depths[-1]]
        for depth, (read, layer) in enumerate(_kernel_inputs(rows, first, deep)):
            if depth in self.depths:
                yield replace(rows, X=read.X, scaling=read.scaling, index=None, **own), layer


def _of_each(rows: Rows, kernel: Callable[..., Floats], layers: Layers, intercept: bool) -> Floats:
    return np.concatenate([kernel(*problem, intercept) for problem in layers.each(rows)])


class LinkedSource(RowSource):
    """A table, in memory or on a cluster, whose sums are those of `LinkedLayers`."""

    def __init__(self, table: RowSource) -> None:
        super().__init__(table.rows, table.workers)
        self.table, self.totals = table, table.totals

    def reduce(
        self,
        function: Callable[[Rows], Part],
        merge: Callable[[Part, Part], Part],
        width: int = 1,
        work_per_node: float = 0,
    ) -> Part:
        return self.table.reduce(function, merge, width, work_per_node + _STORAGE_WORK)

    def grams(self, layers: Any, intercept: bool = False, single: bool = False) -> Floats:
        function = partial(_of_each, kernel=sums.gram, layers=layers, intercept=intercept)
        return self.reduce(function, add_in_place, layers.width)

    def r_factors(self, layers: Any, intercept: bool = False) -> Floats:
        function = partial(_of_each, kernel=sums.r_factor, layers=layers, intercept=intercept)
        return self.reduce(function, merged_r_factors, layers.width)


@dataclass(frozen=True)
class RVFLNetwork(Network):
    """`layers` is the first layer, and `deep` the others. `coef` covers the nodes of all.

    `direct_coef`, of shape (features, outputs), weighs the scaled inputs.
    """

    deep: Floats = field(kw_only=True)
    direct_coef: Floats = field(kw_only=True)

    @classmethod
    def of_fits(
        cls, rows: Rows, first: Layers, deep: Floats, coef: Floats, intercept: bool
    ) -> RVFLNetwork:
        """The mean of the fits in `coef`: (layers, intercept + nodes + features, outputs)."""
        constant = coef[:, 0].mean(axis=0) if intercept else None
        mean = Network.in_target_units(rows, first, coef[:, int(intercept) :] / len(coef), constant)
        nodes, direct = np.split(mean.coef, [first.width], axis=1)
        return cls(
            mean.scaling, first, nodes.copy(), mean.intercept, deep=deep, direct_coef=direct.sum(0)
        )

    def _by_pieces(self, function: Callable[[slice], None], X: Matrix, n_jobs: int | None) -> None:
        stored = self.deep.shape[1] if len(self.deep) else X.shape[1]
        parts = even_slices(X.shape[0], min(max(_PIECE_VALUES // stored, 256), 2048))
        if len(parts) == 1:
            return function(parts[0])
        with Workers(n_jobs) as workers:
            workers.run(function, parts)

    def outputs(self, X: Matrix, n_jobs: int | None) -> Floats:
        rows, totals = Rows(X, self.scaling), np.zeros((1, X.shape[0], len(self.intercept)))
        weights = [*self.coef[:-1], np.vstack([self.coef[-1], self.direct_coef])]

        def add(part: slice) -> None:
            problems = _kernel_inputs(rows[part], self.layers, self.deep)
            for (read, layer), coef in zip(problems, weights, strict=True):
                if layer is None:
                    read = Rows(read.X[:, : len(coef)])
                if not outputs.add_outputs(read, layer, coef[None], totals[:, part]):
                    raise HiddenOverflowError

        self._by_pieces(add, X, n_jobs)
        totals += self.intercept
        return totals[0]

    def hidden_matrix(self, X: Matrix, n_jobs: int | None) -> Floats:
        rows, (n_layers, width, _) = Rows(X, self.scaling), self.coef.shape
        hidden = np.empty((len(rows), n_layers * width + X.shape[1]))

        def fill(part: slice) -> None:
            for i, matrix in enumerate(_hidden_matrices(rows[part], self.layers, self.deep)):
                # The next layer's nodes overwrite these inputs.
                hidden[part, i * width : i * width + matrix.shape[1]] = matrix

        self._by_pieces(fill, X, n_jobs)
        return hidden
