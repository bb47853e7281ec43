"""A table as the solvers see it: a source of sums over its rows."""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from typing import Any, TypeVar

import numpy as np

from elmx._kernels import outputs, sums
from elmx._kernels.inputs import Layers, Rows
from elmx._typing import Floats, Indices
from elmx._utils.parallel import Workers, even_slices

Part = TypeVar("Part")

# In multiply-adds. A task of this size takes a few milliseconds: long enough to hide the
# Python around it, short enough to share out evenly and to answer Ctrl-C.
_TASK_WORK = 2e8
_ACTIVATION_WORK = 30
_FEWEST_TASK_ROWS = 2048
_LARGEST_GROUP = 25
_GROUP_VALUES = 1 << 18


def row_slices(rows: Rows, width: int, work_per_node: float) -> list[slice]:
    """Tasks over the rows. They ignore the thread count, so that sums over them do too."""
    inputs = rows.X.size / max(rows.X.shape[0], 1)
    work_per_row = width * (inputs + _ACTIVATION_WORK + work_per_node)
    longest = max(_FEWEST_TASK_ROWS, int(_TASK_WORK / work_per_row))
    return even_slices(len(rows), longest, multiple_of=4 if len(rows) > longest else 1)


def sample_indices(n: int, size: int) -> Indices:
    """Random indices, since a regular stride could fall in step with a periodic table."""
    return np.sort(np.random.default_rng(0).choice(n, min(n, size), replace=False))


def merged_r_factors(total: Floats, part: Floats) -> Floats:
    sums.merge_r_factors(total, part)
    return total


def scaled_targets(rows: Rows) -> Floats:
    """The target matrix T of these rows: one-hot classes, or scaled values."""
    targets = rows.pick(rows.targets)
    if rows.n_classes:
        return (targets[:, None] == np.arange(rows.n_classes)).astype(np.float64)
    if rows.target_scaling is None:
        return targets
    return (targets - rows.target_scaling.center) * rows.target_scaling.factor


# Never changed, but not frozen: a stream makes two for each row, and frozen ones are slow to make.
@dataclass
class Totals:
    """The sums over rows that do not involve a hidden layer."""

    n_rows: int = 0
    weight: float = 0.0
    squared_weight: float = 0.0
    target_energy: float = 0.0
    least_weight: float = np.inf
    whole_weights: bool = True

    @classmethod
    def of(cls, rows: Rows) -> Totals:
        if not len(rows):
            return cls()
        weights = np.ones(len(rows)) if rows.weights is None else rows.pick(rows.weights)
        with np.errstate(over="ignore"):
            energy = weights if rows.n_classes else weights @ scaled_targets(rows) ** 2
        copies = weights if rows.copies is None else rows.pick(rows.copies)
        # Class weights alone never make a table of counts.
        may_count = rows.copies is None or copies.max() > 1
        return cls(
            len(rows),
            float(weights.sum()),
            float(weights @ weights),
            float(energy.sum()),
            float(copies.min()),
            bool(may_count and (copies == np.rint(copies)).all()),
        )

    def faded(self, decay: float) -> Totals:
        """With every weight multiplied by `decay`."""
        if decay == 1:
            return self
        return Totals(
            self.n_rows,
            self.weight * decay,
            self.squared_weight * decay**2,
            self.target_energy * decay,
            self.least_weight * decay,
            whole_weights=False,
        )

    def __add__(self, other: Totals) -> Totals:
        return Totals(
            self.n_rows + other.n_rows,
            self.weight + other.weight,
            self.squared_weight + other.squared_weight,
            self.target_energy + other.target_energy,
            min(self.least_weight, other.least_weight),
            self.whole_weights and other.whole_weights,
        )

    def are_counts(self, width: int) -> bool:
        """Whether leave-one-out should leave out one copy of a row, and not all its weight.

        Copies that stay in would flatter an overfit, so this is only for what looks like a
        table of counts: whole weights from 1 up, on no more rows than there are nodes.
        """
        whole = self.whole_weights and self.least_weight == 1
        return whole and self.n_rows <= width and self.weight != self.n_rows


class RowSource:
    """Rows in this process. Every sum goes through `reduce`, which a cluster can replace.

    Where `layers` is None, X itself is the hidden matrix.
    """

    def __init__(self, rows: Rows, workers: Workers) -> None:
        self.rows = rows
        self.workers = workers

    def reduce(
        self,
        function: Callable[[Rows], Part],
        merge: Callable[[Part, Part], Part],
        width: int = 1,
        work_per_node: float = 0,
    ) -> Part:
        """Apply `function` to pieces of the rows, and merge the results in order."""
        slices = row_slices(self.rows, width, work_per_node)
        if len(slices) < 2:
            return function(self.rows)
        return reduce(merge, self.workers.map(lambda part: function(self.rows[part]), slices))

    def split(self, function: Callable[[Rows, int], list[Rows]], count: int) -> list[RowSource]:
        """`count` tables of other views of the rows. `function` also gets a partition's number."""
        return [RowSource(rows, self.workers) for rows in function(self.rows, 0)]

    def derive(self, function: Callable[[Rows], Rows]) -> RowSource:
        return self.split(lambda rows, _: [function(rows)], 1)[0]

    def sample(self, size: int) -> Rows:
        """All the rows, or `size` of them. The choice is random but always the same."""
        return (
            self.rows if len(self.rows) <= size else self.rows[sample_indices(len(self.rows), size)]
        )

    @property
    def n_features(self) -> int:
        return self.rows.X.shape[1]

    @cached_property
    def totals(self) -> Totals:
        return self.reduce(Totals.of, operator.add, width=64)

    def layer_groups(self, layers: Layers) -> list[slice]:
        """Tasks over many layers. A group reads the rows once, and its sums stay in cache."""
        longest = min(_LARGEST_GROUP, _GROUP_VALUES // layers.width**2)
        return even_slices(len(layers), longest, self.workers.n_threads)

    def width_of(self, layers: Layers | None) -> int:
        return self.n_features if layers is None else layers.width

    def grams(self, layers: Layers | None, intercept: bool = False, single: bool = False) -> Floats:
        width = self.width_of(layers)
        function = partial(sums.gram, layers=layers, intercept=intercept, single=single)
        return self.reduce(function, add_in_place, width, width / 2)

    def r_factors(self, layers: Layers | None, intercept: bool = False) -> Floats:
        width = self.width_of(layers)
        function = partial(sums.r_factor, layers=layers, intercept=intercept)
        return self.reduce(function, merged_r_factors, width, 4 * width)

    def squared_errors(self, layers: Layers | None, coef: Floats, single: bool = False) -> Floats:
        function = partial(outputs.squared_errors, layers=layers, coef=coef, single=single)
        return self.reduce(function, add_in_place, self.width_of(layers), coef.shape[2])

    def with_rows(self, **changes: Any) -> RowSource:
        """The same table with other scalings, or other fields of `Rows`."""
        return self.derive(partial(replace, **changes))


def add_in_place(total: Floats, part: Floats) -> Floats:
    # Overflow leaves inf or NaN, which every solver checks for.
    with np.errstate(over="ignore", invalid="ignore"):
        total += part
    return total
