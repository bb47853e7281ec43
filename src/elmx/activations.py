"""The activation functions, on arrays.

The additive ones take ``r = w·x + b``. The radial ones take a squared distance
``‖x − w‖²`` and the node's `b`, which is a number or one value per column.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from elmx._kernels import simd
from elmx._kernels.inputs import Activation
from elmx._layers.hidden import make_activation
from elmx._typing import Floats

__all__ = ["faf", "gaussian", "hardlim", "laplacian", "multiquadric", "relu", "sigmoid", "tanh"]


def _additive(activation: Activation, r: ArrayLike) -> Floats:
    values = np.asarray(r).astype(np.float64, order="C", casting="same_kind")
    simd.activate(activation, values.reshape(1, -1), np.zeros(1))
    return values


def _radial(name: str, squared_distance: ArrayLike, b: ArrayLike) -> Floats:
    distances = np.asarray(squared_distance).astype(np.float64, casting="same_kind", copy=False)
    biases = np.array(b, dtype=np.float64)
    if biases.ndim and biases.shape != distances.shape[-1:]:
        raise ValueError(
            f"b must be a number or have one value per column; got shape {biases.shape} "
            f"for distances of shape {distances.shape}."
        )
    if (distances < 0).any():
        raise ValueError("A squared distance cannot be negative.")
    if distances.size == 0:
        return distances.copy()
    lines = np.multiply(distances.reshape(-1, biases.size).T, -0.5, order="C")
    simd.activate(Activation(name), lines, biases.reshape(-1))
    return lines.T.reshape(distances.shape)


def faf(
    r: ArrayLike, *, s0: float = 1.0, a: float = 0.5, c: float = 0.0, sigma: float = 1.0
) -> Floats:
    """The fuzzy adaptive function ``S·r·sech(S·r)``.

    Its slope is ``S = s0 + a·(1 − μ)``, with membership ``μ = exp(−(r − c)² / (2·sigma²))``.

    Parameters
    ----------
    r : array-like of any shape
    s0, a : float, default=1.0 and 0.5
        The slope at the centre, and what it gains far from it.
    c, sigma : float, default=0.0 and 1.0
        The centre and the width of the membership.

    Returns
    -------
    ndarray of the shape of `r`

    Examples
    --------
    >>> from elmx import activations
    >>> activations.faf([-1, 0, 1]).round(3)
    array([-0.663,  0.   ,  0.663])
    """
    return _additive(make_activation("faf", {"s0": s0, "a": a, "c": c, "sigma": sigma}), r)


def sigmoid(r: ArrayLike) -> Floats:
    """``1 / (1 + exp(−r))``.

    Parameters
    ----------
    r : array-like of any shape

    Returns
    -------
    ndarray of the shape of `r`

    Examples
    --------
    >>> from elmx import activations
    >>> activations.sigmoid([-1, 0, 1]).round(3)
    array([0.269, 0.5  , 0.731])
    """
    return _additive(Activation("sigmoid"), r)


def tanh(r: ArrayLike) -> Floats:
    """The hyperbolic tangent.

    Parameters
    ----------
    r : array-like of any shape

    Returns
    -------
    ndarray of the shape of `r`

    Examples
    --------
    >>> from elmx import activations
    >>> activations.tanh([-1, 0, 1]).round(3)
    array([-0.762,  0.   ,  0.762])
    """
    return _additive(Activation("tanh"), r)


def relu(r: ArrayLike) -> Floats:
    """``max(r, 0)``.

    Parameters
    ----------
    r : array-like of any shape

    Returns
    -------
    ndarray of the shape of `r`

    Examples
    --------
    >>> from elmx import activations
    >>> activations.relu([-1, 0, 1])
    array([0., 0., 1.])
    """
    return _additive(Activation("relu"), r)


def hardlim(r: ArrayLike) -> Floats:
    """1 where ``r ≥ 0``, else 0.

    Parameters
    ----------
    r : array-like of any shape

    Returns
    -------
    ndarray of the shape of `r`

    Examples
    --------
    >>> from elmx import activations
    >>> activations.hardlim([-1, 0, 1])
    array([0., 1., 1.])
    """
    return _additive(Activation("hardlim"), r)


def gaussian(squared_distance: ArrayLike, b: ArrayLike, *, signed: bool = False) -> Floats:
    """``exp(−|b|·squared_distance)``. With `signed`, b keeps its sign and the value can explode.

    Parameters
    ----------
    squared_distance : array-like of shape (..., n_nodes)
    b : float, or array-like of shape (n_nodes,)
    signed : bool, default=False

    Returns
    -------
    ndarray of the shape of `squared_distance`

    Examples
    --------
    >>> from elmx import activations
    >>> activations.gaussian([0, 1, 4], b=-1).round(3)
    array([1.   , 0.368, 0.018])
    """
    return _radial("gaussian_signed" if signed else "gaussian", squared_distance, b)


def laplacian(squared_distance: ArrayLike, b: ArrayLike) -> Floats:
    """``exp(−|b|·sqrt(squared_distance))``.

    Parameters
    ----------
    squared_distance : array-like of shape (..., n_nodes)
    b : float, or array-like of shape (n_nodes,)

    Returns
    -------
    ndarray of the shape of `squared_distance`

    Examples
    --------
    >>> from elmx import activations
    >>> activations.laplacian([0, 1, 4], b=1).round(3)
    array([1.   , 0.368, 0.135])
    """
    return _radial("laplacian", squared_distance, b)


def multiquadric(squared_distance: ArrayLike, b: ArrayLike) -> Floats:
    """``sqrt(squared_distance + b²)``.

    Parameters
    ----------
    squared_distance : array-like of shape (..., n_nodes)
    b : float, or array-like of shape (n_nodes,)

    Returns
    -------
    ndarray of the shape of `squared_distance`

    Examples
    --------
    >>> from elmx import activations
    >>> activations.multiquadric([[9, 25]], b=[4, 12])
    array([[ 5., 13.]])
    """
    return _radial("multiquadric", squared_distance, b)
