"""A target as the engine takes it."""

from __future__ import annotations

from typing import Any, NamedTuple

from numpy.typing import NDArray

from elmx._auto.losses import Loss
from elmx._typing import Floats, Indices
from elmx._utils.validation import require_memory

# The engine holds about this many float64 numbers for each row and output.
_VALUES_PER_TARGET = 12


class Settled(NamedTuple):
    """What the training targets settled, and later ones must follow."""

    loss: Loss
    class_weights: Floats | None = None


class EncodedTargets(NamedTuple):
    """`y` has shape (outputs, rows). `weights` are those to fit by, class weights included."""

    y: NDArray[Any]
    weights: Floats
    loss: Loss
    classes: Indices | None = None
    class_weights: Floats | None = None


def check_lengths(n_targets: int, weights: Floats) -> None:
    if n_targets != len(weights):
        raise ValueError(
            f"X and y have inconsistent numbers of samples: {len(weights)} and {n_targets}."
        )


def require_outputs(n_rows: int, n_outputs: int, noun: str) -> None:
    require_memory(_VALUES_PER_TARGET * n_rows * n_outputs, f"Fitting {n_outputs:,} {noun}")
