"""The networks as ONNX operators, in float64, which their large output weights need.

Each converter takes a stage and a matrix with a row for each row of the table, and gives another.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import reduce

import numpy as np

from elmx._export.graph import Value
from elmx._kernels.inputs import Activation, Layers, Scaling
from elmx._layers.network import Network, SoftCutoff
from elmx._layers.rvfl import RVFLNetwork
from elmx._typing import Floats


def scaled(scaling: Scaling, X: Value) -> Value:
    z = (X - scaling.center) * scaling.factor
    if not scaling.soft_clip:
        # This clips nothing, but stops onnxruntime 1.26 and 1.30 from folding a lone factor into
        # the next product, as a float32.
        return z.apply("Clip", -np.inf, np.inf)
    z = z.apply("Clip", -1e15, 1e15)
    return z / (1 + z * z / 16).apply("Sqrt")


def _faf(r: Value, faf: Activation) -> Value:
    distance = r - faf.c
    membership = (distance * distance * (-0.5 / faf.sigma**2)).apply("Exp")
    u = (faf.s0 + faf.a - faf.a * membership) * r
    decay = (-1 * u.apply("Abs")).apply("Exp")
    return 2 * u * decay / (1 + decay * decay)


def _arccos(cosine: Value) -> Value:
    """onnxruntime has inverse sines in float32 only, so a Newton step restores the rest."""
    sine = ((1 - cosine.apply("Abs")) / 2).apply("Max", 0).apply("Sqrt")
    half = sine.astype(np.float32).apply("Asin").astype(np.float64)
    half -= (half.apply("Sin") - sine) / (1 - sine * sine).apply("Sqrt")
    return (2 * half).where(cosine >= 0, math.pi - 2 * half)


_ADDITIVE: dict[str, Callable[[Value, Activation], Value]] = {
    "faf": _faf,
    "sigmoid": lambda r, _: r.apply("Sigmoid"),
    "tanh": lambda r, _: r.apply("Tanh"),
    "relu": lambda r, _: r.apply("Max", 0),
    "hardlim": lambda r, _: (r >= 0).astype(np.float64),
}
# Of a squared distance, or a squared angle, and the biases.
_RADIAL: dict[str, Callable[[Value, Floats], Value]] = {
    "gaussian": lambda squared, b: (squared * -abs(b)).apply("Exp"),
    "gaussian_signed": lambda squared, b: (squared * -b).apply("Exp"),
    "multiquadric": lambda squared, b: (squared + b * b).apply("Sqrt"),
    "laplacian": lambda squared, b: (squared.apply("Sqrt") * -abs(b)).apply("Exp"),
    "angular": lambda squared, b: (squared * -abs(b)).apply("Exp"),
}


def _nodes(theta: Floats, activation: Activation, z: Value) -> Value:
    """`theta` has the weights of the nodes in its columns, above their biases."""
    weights, biases = theta[:-1], theta[-1]
    dots = z @ weights
    if activation.name in _ADDITIVE:
        return _ADDITIVE[activation.name](dots + biases, activation)
    row_norms = (z * z).reduce("Sum", 1, keepdims=True)
    node_norms = np.square(weights).sum(axis=0)
    if activation.name == "angular":
        lengths = (row_norms * node_norms).apply("Sqrt")
        angle = _arccos(dots / lengths.apply("Max", np.finfo(np.float64).tiny))
        squared = angle * angle
    else:
        squared = (row_norms + node_norms - 2 * dots).apply("Max", 0)
    return _RADIAL[activation.name](squared, biases)


def hidden_matrix(layers: Layers, z: Value) -> Value:
    """The nodes of all the layers, side by side."""
    return _nodes(np.hstack(list(layers.theta)), layers.activation, z)


def network_outputs(network: Network, X: Value) -> Value:
    z, (_, _, n_outputs) = scaled(network.scaling, X), network.coef.shape
    hidden = hidden_matrix(network.layers, z)
    if network.vote:
        outputs = _vote_shares(network.coef, hidden)
    else:
        outputs = hidden @ network.coef.reshape(-1, n_outputs) + network.intercept
    if network.bounds is not None:
        outputs = outputs.apply("Max", network.bounds[0]).apply("Min", network.bounds[1])
    return _blank_where_blank(outputs, z)


def _vote_shares(coef: Floats, hidden: Value) -> Value:
    """A layer at a time: in some versions of onnxruntime, a batched product fails."""
    n_layers, width, n_classes = coef.shape
    nodes = np.arange(n_layers * width).reshape(n_layers, width)
    winners = [
        (hidden.take(own, axis=1) @ weights).argmax(1, keepdims=True)
        for own, weights in zip(nodes, coef, strict=True)
    ]
    votes = (winner.equals(np.arange(n_classes)).astype(np.float64) for winner in winners)
    return reduce(Value.__add__, votes) / n_layers


def _blank_where_blank(outputs: Value, z: Value) -> Value:
    """A graph cannot refuse NaN, and a vote or a step would turn it into an ordinary answer."""
    return outputs + (z - z).reduce("Sum", 1, keepdims=True)


def rvfl_outputs(network: RVFLNetwork, X: Value) -> Value:
    z = scaled(network.scaling, X)
    nodes = hidden_matrix(network.layers, z)
    outputs = nodes @ network.coef[0] + z @ network.direct_coef + network.intercept
    for theta, coef in zip(network.deep, network.coef[1:], strict=True):
        nodes = _nodes(theta, network.layers.activation, X.graph.hstack([nodes, z]))
        outputs += nodes @ coef
    return outputs


def probabilities(cutoff: SoftCutoff, outputs: Value) -> Value:
    top = outputs.reduce("Max", 1, keepdims=True)
    sharp = cutoff.sharpness * (outputs - top.apply("Min", 0))
    softplus = sharp.apply("Max", 0) + (1 + (-1 * sharp.apply("Abs")).apply("Exp")).apply("Log")
    return softplus / softplus.reduce("Sum", 1, keepdims=True)
