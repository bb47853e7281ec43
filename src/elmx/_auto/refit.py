"""Corrects a fitted ensemble by rows that it has not seen, from sums that add up over pieces.

So a table too large for one machine can be fitted on a sample, and then be read in partitions.
The correction is one more layer of ramps, the strongest of the first fold's.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from elmx._auto.columns import Columns
from elmx._auto.ensemble import Ensemble
from elmx._auto.members import GlobalMember, Layer, merged
from elmx._auto.newton import newton_step, ramp_alpha
from elmx._auto.proposals import weight_signs
from elmx._auto.training import Training
from elmx._kernels.auto import nodes
from elmx._kernels.auto.inputs import RampNodes
from elmx._typing import Floats, Int32Array

_MOST_NODES = 1024
_MOST_GRAM_VALUES = 1 << 22


@dataclass(frozen=True)
class NewtonSums:
    """Sums over some rows. `energy` is that of the squared gradients."""

    n_rows: int
    weight: float
    energy: float
    grams: Floats
    slopes: Floats

    def __add__(self, other: NewtonSums) -> NewtonSums:
        return NewtonSums(
            *(
                own + theirs
                for own, theirs in zip(vars(self).values(), vars(other).values(), strict=True)
            )
        )


@dataclass(frozen=True)
class Refit:
    """`n_sampled` rows are behind the ensemble already."""

    ensemble: Ensemble
    ramps: RampNodes
    signs: Int32Array
    n_sampled: int

    @classmethod
    def of(cls, training: Training) -> Refit:
        data, pilot = training.pool.folds[0], training.pool.pilots[0]
        most = min(_MOST_NODES, int((_MOST_GRAM_VALUES / len(data.y)) ** 0.5))
        ramps, strengths = pilot.ramps, pilot.strengths
        for member in training.ensemble.folds[0].members:
            if isinstance(member, GlobalMember) and isinstance(member.layer.nodes, RampNodes):
                ramps, strengths = member.layer.nodes, np.linalg.norm(member.coef[1:], axis=1)
        ramps = ramps[np.argsort(-strengths, kind="stable")[:most]]
        return cls(training.ensemble, ramps, weight_signs(ramps, data.signs), len(data.weights))

    def sums(self, columns: Columns, y: np.ndarray, weights: Floats) -> NewtonSums:
        ensemble, used, top = self.ensemble, weights > 0, weights.max() or 1
        # A row that does not count may have a target that the loss cannot take.
        binned, y = ensemble.binned(columns), np.where(used, ensemble.standardised(y), 1)
        gradients, hessians = ensemble.loss.derivatives(y, ensemble.scores(binned), weights / top)
        energy = (np.square(gradients).mean(axis=0) / np.maximum(weights / top, 1e-30)).sum()
        lines = (np.ascontiguousarray(part, np.float32) for part in (gradients, hessians))
        grams, slopes = nodes.newton_sums(self.ramps, binned[0], *lines)
        return NewtonSums(
            int(used.sum()), float(weights.sum()), top * energy, top * grams, top * slopes
        )

    def stepped(self, sums: NewtonSums) -> Refit:
        """After one Newton step on the loss of all the rows."""
        ensemble, unit = self.ensemble, sums.n_rows / sums.weight
        alpha = ramp_alpha(ensemble.loss, sums.energy, sums.grams[:, 0, 0].mean())
        # The sample's rows have no gradient left, but they add their share of the curvature.
        grams = sums.grams * (unit * (1 + self.n_sampled / sums.n_rows))
        steps = newton_step(
            grams, sums.slopes * unit, np.append(0, np.full(len(self.ramps), alpha)), self.signs
        )
        first, *others = ensemble.folds
        members = (*first.members, GlobalMember(Layer(self.ramps), steps.T.copy()))
        first = replace(first, members=merged([(member, 1.0) for member in members]))
        return replace(self, ensemble=replace(ensemble, folds=(first, *others)))
