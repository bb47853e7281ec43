"""Small operations on ramp nodes."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from elmx._auto import tuning
from elmx._kernels.auto.growth import N_BINS, RAMP_DEPTH
from elmx._kernels.auto.inputs import RampNodes
from elmx._typing import Float32Array, Floats, Int32Array


def constant_nodes(count: int) -> RampNodes:
    """Products of no ramps, which are 1 everywhere."""
    shape = (count, RAMP_DEPTH)
    inputs = np.full(shape, -1, np.int32)
    return RampNodes(inputs, np.zeros(shape, np.float32), np.ones(shape, np.float32))


def turn(ramps: RampNodes, nodes: np.ndarray, slots: np.ndarray) -> None:
    """Replace these ramps φ by 1 − φ, in place."""
    ramps.slopes[nodes, slots] *= -1
    ramps.offsets[nodes, slots] = 1 - ramps.offsets[nodes, slots]


def weight_signs(ramps: RampNodes, feature_signs: Int32Array) -> Int32Array:
    """The sign that keeps each node's output weight monotone, or 0 where either does.

    No node is proposed whose ramps disagree on that.
    """
    by_ramp = np.where(ramps.inputs < 0, 0, feature_signs[ramps.inputs] * np.sign(ramps.slopes))
    return np.sign(by_ramp.sum(axis=1)).astype(np.int32)


def ramp_usage(ramps: RampNodes, strengths: Floats, n_features: int) -> Float32Array:
    """How far the ramps on each feature have climbed by each knot, weighted by their strength.

    It has shape (features, knots), so its last column says how much each feature is used.
    """
    strongest = np.argsort(-strengths, kind="stable")[: tuning.STRONGEST_NODES]
    ramps, strengths = ramps[strongest], strengths[strongest]
    node, slot = np.nonzero(ramps.inputs >= 0)
    heights = ramps.slopes[node, slot, None] * np.arange(N_BINS, dtype=np.float32)
    heights = (heights + ramps.offsets[node, slot, None]).clip(0, 1)
    entries = ramps.inputs[node, slot], np.arange(len(node))
    by_feature = sparse.csr_array(
        (strengths[node].astype(np.float32), entries), (n_features, len(node))
    )
    return by_feature @ np.abs(heights - heights[:, :1])
