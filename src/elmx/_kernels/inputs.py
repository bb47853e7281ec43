"""What the tile kernels are given: rows of a table, and hidden layers."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from numpy.typing import NDArray

from elmx._typing import Floats, Indices, Matrix


@dataclass(frozen=True)
class Activation:
    """An activation's name, with the four settings that FAF alone uses."""

    name: str
    s0: float = 1.0
    a: float = 0.5
    c: float = 0.0
    sigma: float = 1.0


@dataclass(frozen=True)
class Scaling:
    """Maps each column to ``(x − center) · factor``, then softly into (−4, 4) if asked."""

    center: Floats
    factor: Floats
    soft_clip: bool = False


@dataclass(frozen=True)
class Layers:
    """Hidden layers of one shape. ``theta[p]`` is the weights, then the biases as a last row."""

    theta: Floats
    activation: Activation

    def __len__(self) -> int:
        return len(self.theta)

    def __getitem__(self, which: slice | Indices) -> Layers:
        return Layers(self.theta[which], self.activation)

    @property
    def width(self) -> int:
        return self.theta.shape[2]

    def each(self, rows: Rows) -> Iterator[tuple[Rows, Layers | None]]:
        """What a kernel is given for each layer alone."""
        return ((rows, self[i : i + 1]) for i in range(len(self)))


# Never changed, but not frozen: a stream makes three for each row, and frozen ones take longer.
@dataclass
class Rows:
    """A view of some rows of a table. The kernels scale them as they read, so nothing is copied.

    `targets` is a float64 matrix, or one class index per row with `n_classes` set. `index` is
    a range with step 1 or an array of row numbers; None means every row. `targets` and
    `weights` always cover the whole of X. So does `copies`, which is the weights as they were
    before class weights multiplied them.
    """

    X: Matrix
    scaling: Scaling | None = None
    targets: NDArray[Any] | None = None
    n_classes: int = 0
    target_scaling: Scaling | None = None
    weights: Floats | None = None
    index: range | Indices | None = None
    copies: Floats | None = None

    def __len__(self) -> int:
        return self.X.shape[0] if self.index is None else len(self.index)

    def __getitem__(self, which: slice | Indices) -> Rows:
        index = range(len(self)) if self.index is None else self.index
        if isinstance(which, slice):
            return replace(self, index=index[which])
        return replace(
            self, index=which + index.start if isinstance(index, range) else index[which]
        )

    @property
    def n_outputs(self) -> int:
        if self.targets is None:
            return 0
        return self.n_classes or self.targets.shape[1]

    def scaled(self, scaling: Scaling, target_scaling: Scaling | None) -> Rows:
        """Quicker than `replace`, for a stream that calls it on every row."""
        return Rows(
            self.X,
            scaling,
            self.targets,
            self.n_classes,
            target_scaling,
            self.weights,
            self.index,
            self.copies,
        )

    def inputs_only(self) -> Rows:
        """Without targets and weights, as prediction takes them."""
        return Rows(self.X, self.scaling, index=self.index)

    def pick(self, values: Any) -> Any:
        """The chosen rows of something that covers the whole table."""
        if self.index is None:
            return values
        if isinstance(self.index, range):
            return values[self.index.start : self.index.stop]
        return values[self.index]
