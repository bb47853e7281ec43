"""Combine the outputs of an ensemble's members. The first axis runs over the members."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from elmx._typing import Floats

__all__ = ["mean", "vote"]


def mean(outputs: ArrayLike) -> Floats:
    """The members' mean, for outputs of shape (members, rows) or (members, rows, outputs)."""
    values = np.asarray(outputs, dtype=np.float64)
    if values.ndim not in (2, 3) or len(values) == 0:
        raise ValueError(
            "outputs must have shape (members, rows) or (members, rows, outputs); "
            f"got {values.shape}."
        )
    return values.mean(axis=0)


def vote(labels: ArrayLike) -> NDArray[Any]:
    """Each row's commonest label, for labels of shape (members, rows). The lowest wins a tie."""
    values = np.asarray(labels)
    if values.ndim != 2 or values.size == 0:
        raise ValueError(f"labels must have shape (members, rows); got {values.shape}.")
    if (values != values).any():
        raise ValueError("labels contains NaN.")
    ordered = np.sort(values, axis=0)
    support = np.array([(ordered == member).sum(axis=0) for member in ordered])
    return ordered[support.argmax(axis=0), np.arange(values.shape[1])]
