"""New output weights for a fitted ensemble, from sums over any number of rows.

The hidden layers, penalties and shares stay as they are. So a table too large for one machine
can be fitted on a sample first, and then be read once, in pieces.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from elmx._auto.holdout import TrainingSet
from elmx._auto.members import Ensemble, Layer
from elmx._auto.readout import NormalEquations, gram_sums, newton_sample, scores, unshifted
from elmx._kernels.auto import nodes
from elmx._kernels.auto.inputs import RadialNodes
from elmx._typing import Float32Array, Floats
from elmx._utils.parallel import Workers


@dataclass(frozen=True)
class MemberSums:
    """Each member's Gram sums over some rows. Those of two sets of rows add up."""

    n_rows: int
    weight: float
    grams: tuple[Floats, ...]

    def __add__(self, other: MemberSums) -> MemberSums:
        grams = tuple(a + b for a, b in zip(self.grams, other.grams, strict=True))
        return MemberSums(self.n_rows + other.n_rows, self.weight + other.weight, grams)


def row_sums(
    ensemble: Ensemble, X: Floats, targets: Floats, weights: Floats, workers: Workers
) -> MemberSums:
    """The sums for encoded rows. Those of a logistic member give one Newton step."""
    sample = TrainingSet(
        ensemble.grid.transform(X), (targets - ensemble.center) / ensemble.scale, weights
    )
    grams = []
    for member in ensemble.members:
        problem = sample
        if member.logistic:
            problem = newton_sample(sample, scores(member, sample.X_binned, workers))
        grams.append(gram_sums(member.layer, problem, _shifts(member.layer), workers))
    return MemberSums(int(np.count_nonzero(weights)), float(weights.sum()), tuple(grams))


def refitted(ensemble: Ensemble, sums: MemberSums) -> Ensemble:
    members = []
    for member, gram in zip(ensemble.members, sums.grams, strict=True):
        # The penalties were chosen for weights that average 1.
        equations = NormalEquations(member.layer, gram * (sums.n_rows / sums.weight))
        coef = equations.factor(member.alpha).solve(equations.rhs)
        members.append(replace(member, coef=unshifted(coef, _shifts(member.layer))))
    return replace(ensemble, members=tuple(members))


def _shifts(layer: Layer) -> Float32Array:
    """Roughly each node's mean. It must not depend on the rows, or their sums would not add."""
    if isinstance(layer.nodes, RadialNodes):
        return nodes.hidden(layer.nodes, layer.nodes.centres[:256].T.copy()).mean(axis=1)
    return np.zeros(len(layer.nodes), np.float32)
