"""The fitted member whose nodes are categories, each alone or times a parent node.

A discrete feature has a knot at each of its values, so its bin names the value. A cell is one
such bin of each of a few crossed features. A row between two knots is in no cell.
"""

from __future__ import annotations

import operator
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from elmx._auto.members.base import Member
from elmx._auto.members.feature_map import FeatureMap
from elmx._kernels.auto import nodes
from elmx._kernels.auto.cells import MOST_CROSSED
from elmx._kernels.auto.growth import N_BINS
from elmx._kernels.auto.inputs import RampNodes
from elmx._kernels.auto.keys import KeyTable
from elmx._typing import Float32Array, Floats, Indices, Int32Array

# The cells of thousands of terms can then be numbered in 63 bits.
MOST_CELLS = 2**48


@dataclass(frozen=True)
class Parents:
    """Each is a product of ramps, times a curve along one feature, less a centre.

    The ramps may be none, and the curve may be 1 everywhere.
    """

    ramps: RampNodes
    curves: FeatureMap
    centres: Float32Array

    @classmethod
    def of_ramps(cls, ramps: RampNodes) -> Parents:
        """With no curve and no centre."""
        count = len(ramps)
        flat = FeatureMap(np.zeros(count, np.int32), np.ones((count, N_BINS), np.float32))
        return cls(ramps, flat, np.zeros(count, np.float32))

    def __len__(self) -> int:
        return len(self.centres)

    def __getitem__(self, which: Indices | slice) -> Parents:
        curves = FeatureMap(self.curves.columns[which], self.curves.levels[which])
        return Parents(self.ramps[which], curves, self.centres[which])

    def __add__(self, other: Parents) -> Parents:
        columns = np.append(self.curves.columns, other.curves.columns)
        curves = FeatureMap(columns, np.vstack([self.curves.levels, other.curves.levels]))
        return Parents(self.ramps + other.ramps, curves, np.append(self.centres, other.centres))

    def values(self, X_binned: Float32Array) -> Float32Array:
        """Of shape (parents, rows)."""
        return nodes.hidden(self.ramps, X_binned) * self.curves(X_binned) - self.centres[:, None]

    def features_read(self) -> Indices:
        on_curves = self.curves.columns[np.ptp(self.curves.levels, axis=1) > 0]
        return np.append(self.ramps.inputs[self.ramps.inputs >= 0], on_curves).astype(np.intp)


@dataclass(frozen=True)
class Crosses:
    """Each term's features and their numbers of bins, both of shape (terms, `MOST_CROSSED`).

    A term of fewer features repeats its first, with the size 1, which is not read. The cells of
    all the terms are numbered in a row, and within a term as the entries of an array of shape
    ``sizes[term]``.
    """

    features: Int32Array
    sizes: Int32Array

    @classmethod
    def of(cls, features: Sequence[int], n_cells: Int32Array) -> Crosses:
        """One term. `n_cells` has the size of every feature."""
        padding = MOST_CROSSED - len(features)
        padded = [*features, *[features[0]] * padding]
        sizes = [*n_cells[list(features)], *[1] * padding]
        return cls(np.array([padded], np.int32), np.array([sizes], np.int32))

    @classmethod
    def of_all_rows(cls, feature: int) -> Crosses:
        """One term with one cell, whatever the value of this feature."""
        shape = 1, MOST_CROSSED
        return cls(np.full(shape, feature, np.int32), np.ones(shape, np.int32))

    def __add__(self, other: Crosses) -> Crosses:
        features = np.vstack([self.features, other.features])
        return Crosses(features, np.vstack([self.sizes, other.sizes]))

    def strides(self) -> NDArray[np.int64]:
        """What one bin of each feature adds to a cell's number."""
        products = np.cumprod(self.sizes[:, ::-1], axis=1, dtype=np.int64)[:, ::-1]
        return np.where(self.sizes > 1, products // self.sizes, 0)

    def starts(self) -> NDArray[np.int64]:
        """The number of each term's first cell, and last the count of them all."""
        return np.append(0, self.sizes.prod(axis=1, dtype=np.int64).cumsum())

    def keys(self, X_binned: Float32Array) -> NDArray[np.int64]:
        """Each row's cell in each term, of shape (terms, rows), and −1 where it is in none."""
        bins = X_binned[self.features]
        whole = bins.astype(np.int64)
        keys = np.einsum("tjn,tj->tn", whole, self.strides()) + self.starts()[:-1, None]
        is_between = (whole != bins) & (self.sizes > 1)[..., None]
        keys[is_between.any(axis=1)] = -1
        return keys


@dataclass(frozen=True)
class CategoryMember(Member):
    """A term has a node for some of its cells: the term's parent in that cell, and 0 elsewhere.

    `keys` has those cells' numbers, and `coef`, of shape (nodes, outputs), their weights.
    """

    crosses: Crosses
    parents: Parents
    keys: NDArray[np.int64]
    coef: Float32Array

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def _look_up(self) -> tuple[KeyTable, Floats]:
        """The weights are led by a row of zeros, for a cell without a node."""
        table = KeyTable()
        table.add(self.keys)
        return table, np.pad(self.coef, [(1, 0), (0, 0)]).astype(np.float64)

    def scores(self, X_binned: Float32Array) -> Floats:
        (table, coef), n_terms, n_rows = self._look_up, len(self.parents), X_binned.shape[1]
        found = table.find(self.crosses.keys(X_binned).T.ravel()) + 1
        values = self.parents.values(X_binned).T.astype(np.float64, order="C")
        starts = n_terms * np.arange(n_rows + 1)
        hidden = sparse.csr_array((values.ravel(), found, starts), (n_rows, len(coef)))
        return (hidden @ coef).T

    def features_read(self) -> Indices:
        return np.append(self.crosses.features, self.parents.features_read()).astype(np.intp)

    def scaled(self, weight: float) -> Self:
        return replace(self, coef=np.float32(weight) * self.coef)

    @classmethod
    def merge(cls, weighted: Sequence[tuple[Self, float]]) -> Sequence[Member]:
        members = [member.scaled(weight) for member, weight in weighted]
        keys, n_cells = [], 0
        for member in members:
            keys.append(member.keys + n_cells)
            n_cells += member.crosses.starts()[-1]
        crosses = reduce(operator.add, (member.crosses for member in members))
        parents = reduce(operator.add, (member.parents for member in members))
        coef = np.concatenate([member.coef for member in members])
        return [cls(crosses, parents, np.concatenate(keys), coef)]

    def training_data(self) -> dict[str, int]:
        return {"category weights": len(self)}
