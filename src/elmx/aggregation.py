"""Combine the outputs of an ensemble's members. The first axis runs over the members."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from elmx._typing import Floats

__all__ = ["mean", "vote"]


def mean(outputs: ArrayLike) -> Floats:
    """The members' mean.

    Parameters
    ----------
    outputs : array-like of shape (n_members, n_rows) or (n_members, n_rows, n_outputs)

    Returns
    -------
    ndarray of shape (n_rows,) or (n_rows, n_outputs)

    Examples
    --------
    >>> from elmx import aggregation
    >>> aggregation.mean([[1, 2], [3, 6]])
    array([2., 4.])
    """
    values = np.asarray(outputs, dtype=np.float64)
    if values.ndim not in (2, 3) or len(values) == 0:
        raise ValueError(
            "outputs must have shape (members, rows) or (members, rows, outputs); "
            f"got {values.shape}."
        )
    return values.mean(axis=0)


def vote(labels: ArrayLike) -> NDArray[Any]:
    """Each row's commonest label. The lowest wins a tie.

    Parameters
    ----------
    labels : array-like of shape (n_members, n_rows)

    Returns
    -------
    ndarray of shape (n_rows,)

    Examples
    --------
    >>> from elmx import aggregation
    >>> aggregation.vote([[0, 2], [1, 1], [1, 3]])
    array([1, 1])
    """
    values = np.asarray(labels)
    if values.ndim != 2 or values.size == 0:
        raise ValueError(f"labels must have shape (members, rows); got {values.shape}.")
    if (values != values).any():
        raise ValueError("labels contains NaN.")
    ordered = np.sort(values, axis=0)
    support = np.array([(ordered == member).sum(axis=0) for member in ordered])
    return ordered[support.argmax(axis=0), np.arange(values.shape[1])]
