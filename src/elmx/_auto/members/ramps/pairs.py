"""Screens all pairs of features at once for a product that fits the gradient.

Ramps grow one feature at a time. So among many useless features they would seldom find two that
matter only together.
"""

from __future__ import annotations

import math

import numpy as np

from elmx._auto import tuning
from elmx._auto.members.newton import ProposalRows
from elmx._auto.members.ramps.nodes import constant_nodes, turn
from elmx._kernels.auto.inputs import RampNodes
from elmx._typing import Indices, Int32Array


def interacting_pairs(rows: ProposalRows, features: Indices, rng: np.random.Generator) -> Indices:
    """The few pairs whose products clearly follow the gradient, of shape (pairs, 2)."""
    if len(features) > tuning.MOST_SCREENED_FEATURES:
        features = rng.choice(features, tuning.MOST_SCREENED_FEATURES, replace=False)
    some = slice(int(tuning.PAIR_SCREEN_WORK / len(features) ** 2))
    gradients = rows.gradients[:, some]
    gradient = rng.choice(np.array([-1, 1], np.float32), len(gradients)) @ gradients
    centred = rows.X_binned[features, some]
    centred -= centred.mean(axis=1, keepdims=True)
    weighted = centred * (gradient - gradient.mean())
    products = weighted @ centred.T
    # Were the features independent, these would be the products' standard errors. That is cheap
    # to take for all the pairs, and those that pass are then judged by their own.
    squares = (np.einsum("jn,jn->j", own, own) for own in (weighted, centred))
    errors = np.sqrt(np.outer(*squares) / np.float32(len(gradient)))
    ratios = np.triu(np.abs(products) / (errors + np.float32(1e-30)), 1)
    # The largest of so many standard normal values is about this.
    bar = math.sqrt(4 * math.log(len(features))) + tuning.PAIR_SCREEN_MARGIN
    first, second = np.nonzero(ratios > bar)
    best = np.argsort(-ratios[first, second], kind="stable")[: 4 * tuning.SCREENED_PAIRS]
    first, second = first[best], second[best]
    own_errors = np.linalg.norm(weighted[first] * centred[second], axis=1)
    is_clear = np.abs(products[first, second]) > bar * own_errors
    return features[np.column_stack([first, second])[is_clear][: tuning.SCREENED_PAIRS]]


def corner_nodes(pairs: Indices, n_bins: Int32Array) -> RampNodes:
    """For each pair, the four products of a ramp over the whole of each feature, up or down."""
    nodes = constant_nodes(4 * len(pairs))
    nodes.inputs[:, :2] = pairs.repeat(4, axis=0)
    nodes.slopes[:, :2], nodes.offsets[:, :2] = 1 / (n_bins[nodes.inputs[:, :2]] - 1), 0
    for slot in range(2):
        turned = np.flatnonzero(np.arange(len(nodes)) >> slot & 1)
        turn(nodes, turned, np.full_like(turned, slot))
    return nodes
