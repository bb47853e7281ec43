"""Corrects a fitted ensemble by rows that it has not seen, from sums that add up over pieces.

So a table too large for one machine can be fitted on a sample, and then be read in partitions.
The correction is one more layer of ramps.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from elmx._auto import tuning
from elmx._auto.data.columns import Columns
from elmx._auto.ensemble import Ensemble
from elmx._auto.fitting.train import Training
from elmx._auto.members.base import merged
from elmx._auto.members.newton import ramp_alpha
from elmx._auto.members.ramps.member import RampMember
from elmx._auto.members.ramps.nodes import weight_signs
from elmx._auto.members.ramps.staged import StagedRamps
from elmx._auto.members.solves import newton_step, symmetric
from elmx._kernels.auto import nodes
from elmx._kernels.auto.inputs import RampNodes
from elmx._typing import Floats, Int32Array
from elmx._utils.parallel import Workers


@dataclass(frozen=True)
class NewtonSums:
    """Sums over some rows. `energy` is that of the squared gradients."""

    n_rows: int
    weight: float
    energy: float
    grams: Floats
    gradients: Floats

    def __add__(self, other: NewtonSums) -> NewtonSums:
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return NewtonSums(*(own + theirs for own, theirs in pairs))


def _likeliest_alpha(lower: Floats, gradients: Floats, noise: float, least: float) -> float:
    """The penalty of greatest marginal likelihood. No rows are held out to choose one."""
    gram = symmetric(lower)
    means = gram[1:, 0] / (gram[0, 0] + 1e-300)
    curvatures, directions = np.linalg.eigh(gram[1:, 1:] - np.outer(gram[1:, 0], means))
    pulls = np.square((gradients[:, 1:] - gradients[:, :1] * means) @ directions).mean(axis=0)
    alphas = least * 2.0 ** np.arange(tuning.REFIT_N_ALPHAS)[:, None]
    shrunk = curvatures.clip(0) + alphas
    evidence = (pulls / shrunk - noise * np.log(shrunk / alphas)).sum(axis=1)
    return float(alphas[evidence.argmax(), 0])


@dataclass(frozen=True)
class Refit:
    """`n_sampled` rows are behind the ensemble already."""

    ensemble: Ensemble
    ramps: RampNodes
    signs: Int32Array
    n_sampled: int

    @classmethod
    def of(cls, training: Training, rng: np.random.Generator, workers: Workers) -> Refit:
        data, stages = training.pool.folds[0], training.pool.effort.stages
        most = min(tuning.REFIT_NODES, int(math.sqrt(tuning.REFIT_GRAM_VALUES / len(data.y))))
        pilot = training.pool.pilots[0]
        ramps, strengths = pilot.ramps, pilot.strengths
        if len(ramps) < most:
            # The sample's held-out rows stopped the growth, but the whole table supports more.
            growth = StagedRamps(data, stages, rng)
            growth.advance(math.ceil(most / stages.width), workers)
            ramps, strengths = growth.ramps, growth.strengths
        ramps = ramps[np.argsort(-strengths, kind="stable")[:most]]
        return cls(training.ensemble, ramps, weight_signs(ramps, data.signs), len(data.weights))

    @property
    def n_steps(self) -> int:
        """Each takes a pass over the rows."""
        return 1 if self.ensemble.loss.is_quadratic else 2

    def sums(self, columns: Columns, y: np.ndarray, weights: Floats) -> NewtonSums:
        ensemble, counts = self.ensemble, weights > 0
        # In units of the largest weight, float32 can hold the derivatives.
        largest = weights.max() or 1
        relative = weights / largest
        # A row that does not count may have a target that the loss cannot take.
        y = np.where(counts, ensemble.standardised(y), 1)
        binned = ensemble.binned(columns)
        derivatives = ensemble.loss.derivatives(y, ensemble.scores(binned), relative)
        energy = (np.square(derivatives[0]).mean(axis=0) / np.maximum(relative, 1e-30)).sum()
        narrowed = (np.ascontiguousarray(part, np.float32) for part in derivatives)
        grams, gradients = nodes.newton_sums(self.ramps, binned[0], *narrowed)
        totals = largest * energy, largest * grams, largest * gradients
        return NewtonSums(int(counts.sum()), float(weights.sum()), *totals)

    def stepped(self, sums: NewtonSums) -> Refit:
        """After one Newton step on the loss of all the rows."""
        ensemble, unit = self.ensemble, sums.n_rows / sums.weight
        curvature = sums.grams[:, 0, 0].mean()
        least_alpha = ramp_alpha(ensemble.loss, sums.energy, curvature)
        grams, gradients = sums.grams * unit, sums.gradients * unit
        alpha = _likeliest_alpha(
            grams.mean(axis=0), gradients, sums.energy / curvature, least_alpha
        )
        # The sample's rows have no gradient left, but they add their share of the curvature.
        grams *= 1 + self.n_sampled / sums.n_rows
        ridge = np.append(0, np.full(len(self.ramps), alpha))
        (steps,) = newton_step(grams[None], gradients[None], ridge, self.signs)
        first, *others = ensemble.folds
        members = (*first.members, RampMember(self.ramps, steps.T.copy()))
        first = replace(first, members=merged([(member, 1.0) for member in members]))
        return replace(self, ensemble=replace(ensemble, folds=(first, *others)))
