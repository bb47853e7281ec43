"""Random products of ramps, with all their weights from one ridge solve.

This is a classic ELM, and a sample from an ANOVA kernel. No node is chosen by its fit to the
targets, so none fits their noise, which short and noisy tables need.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from elmx._auto import tuning
from elmx._auto.data.folds import FINAL, TRAIN
from elmx._auto.efforts import RandomRamps
from elmx._auto.members.chooser import Chooser
from elmx._auto.members.learner import Fit, Pilot, TrainingSet, child_rngs
from elmx._auto.members.newton import step_length
from elmx._auto.members.radial.kernel_ridge import factored
from elmx._auto.members.ramps.member import RampMember
from elmx._auto.members.ramps.nodes import constant_nodes, turn
from elmx._auto.members.solves import symmetric
from elmx._kernels.auto import nodes
from elmx._kernels.auto.inputs import LinearNodes, RampNodes
from elmx._typing import Float32Array, Floats
from elmx._utils.parallel import Workers


def _random_nodes(
    data: TrainingSet, pilot: Pilot, spec: RandomRamps, rng: np.random.Generator
) -> RampNodes:
    """Features are drawn by how much the pilot uses them, and spans at random among their ranks.

    The ramps of a node all face one random row, so that even a long product covers some rows.
    """
    free, count = data.free_features(), spec.n_nodes
    usage = pilot.usage[free, -1].astype(np.float64)
    merits = usage + tuning.SMOOTH_USAGE_FLOOR * usage.mean() + 1e-30
    ramps, faced = constant_nodes(count), rng.integers(data.fold.n_train, size=count)
    depths = np.resize(spec.depths, count)
    for slot in range(max(spec.depths)):
        features = rng.choice(free, count, p=merits / merits.sum())
        ranks = data.scalings.rank[features] - data.scalings.rank[features, :1]
        middles, widths = rng.random((2, count, 1)) * ranks[:, -1:]
        reaches, lasts = spec.width * widths / 2, data.n_bins[features] - 1
        lows = ((ranks <= middles - reaches).sum(axis=1) - 1).clip(0, lasts - 1)
        highs = (ranks < middles + reaches).sum(axis=1).clip(lows + 1, lasts)
        ramps.inputs[:, slot] = np.where(slot < depths, features, -1)
        ramps.slopes[:, slot] = 1 / (highs - lows)
        ramps.offsets[:, slot] = -lows / (highs - lows)
        turned = np.flatnonzero(data.X_binned[features, faced] < (lows + highs) / 2)
        turn(ramps, turned, np.full_like(turned, slot))
    if data.interactions is not None:
        ramps.inputs[[not data.may_meet(own[own >= 0]) for own in ramps.inputs], 1:] = -1
    return ramps


class _SmoothFit:
    """Weights have shape (outputs, 1 + nodes), and apply to the centred nodes."""

    def __init__(self, data: TrainingSet, pilot: Pilot, ramps: RampNodes) -> None:
        self._data, self._ramps = data, ramps
        self._offsets = pilot.slow.scores if pilot.slow else data.baseline_scores()
        self._earlier = pilot.slow.members if pilot.slow else ()
        hidden = nodes.hidden(self._ramps, data.X_binned)
        self._means = hidden[:, : data.fold.n_train].mean(axis=1)
        hidden -= self._means[:, None]
        self._hidden = np.vstack([np.ones_like(hidden[:1]), hidden])
        # The pilot's curvatures are near the optimum's, so one Gram matrix serves every step.
        _, hessians = data.derivatives(pilot.scores[TRAIN], slice(None))
        _, flat_hessians = data.derivatives(self._offsets[TRAIN], slice(None))
        shared = (hessians + tuning.SMOOTH_FLAT_SHARE * flat_hessians).mean(axis=0, keepdims=True)
        train, others = slice(data.fold.n_train), slice(data.fold.n_train, data.fold.n_final)
        gram = self._gram(shared, train)
        self._grams = gram, gram + self._gram(shared, others)

    def _gram(self, hessians: Float32Array, rows: slice) -> Float32Array:
        hidden, hessians = self._hidden[1:, rows], hessians[:, rows]
        grams, _ = nodes.newton_sums(LinearNodes(len(hidden)), hidden, hessians, hessians)
        return symmetric(grams[0]).astype(np.float32)

    def _descend(self, coef: Floats, alpha: float, fit: int) -> Floats:
        """A few Newton steps from `coef`, each as long as the true curvature says."""
        data, loss = self._data, self._data.loss
        rows = slice(data.fold.n_train if fit == TRAIN else data.fold.n_final)
        hidden, ridge = self._hidden[:, rows], np.append(0, np.full(len(self._ramps), alpha))
        factor = factored(self._grams[fit], ridge)
        scores = self._offsets[fit][:, rows] + coef.astype(np.float32) @ hidden
        for _ in range(1 if loss.is_quadratic else tuning.SMOOTH_STEPS):
            gradients, hessians = data.derivatives(scores, rows)
            gradient = gradients @ hidden.T + ridge * coef
            direction = -factor.solve(gradient.T).T
            change = direction.astype(np.float32) @ hidden
            slope, penalty = (direction * gradient).sum(), (ridge * np.square(direction)).sum()
            length = step_length(data, change, scores, hessians, float(slope), float(penalty))
            coef = coef + length * direction
            scores += np.float32(length) * change
        return coef

    def fit(self, workers: Workers) -> Fit:
        """From heavy penalties down, each fit is a good start for the next."""
        data, held_out = self._data, self._data.fold.held_out
        chooser: Chooser[tuple[Floats, float]] = Chooser(data)
        coef = np.zeros((len(data.y), len(self._hidden)))
        row_curvature = float(np.trace(self._grams[TRAIN][1:, 1:])) / data.fold.n_train
        for step in range(tuning.SMOOTH_N_ALPHAS):
            workers.check_time()
            alpha = tuning.SMOOTH_FIRST_ALPHA * row_curvature / tuning.SMOOTH_ALPHA_STEP**step
            coef = self._descend(coef, alpha, TRAIN)
            scores = coef.astype(np.float32) @ self._hidden[:, held_out]
            if not chooser.offer((coef, alpha), scores + self._offsets[TRAIN][:, held_out]):
                break
        final = self._descend(*chooser.best, FINAL).T.copy()
        final[0] -= self._means @ final[1:]
        if not self._earlier:
            final[0] += data.baselines[FINAL]
        return Fit((*self._earlier, RampMember(self._ramps, final)), chooser.held_out)


@dataclass
class SmoothLearner:
    folds: list[TrainingSet]
    spec: RandomRamps
    rng: np.random.Generator

    def fit(self, pilots: list[Pilot], workers: Workers) -> list[Fit] | None:
        if not all(len(data.free_features()) for data in self.folds):
            return None
        rngs = child_rngs(self.rng, len(pilots))

        def fit_fold(index: int) -> Fit:
            data, pilot = self.folds[index], pilots[index]
            ramps = _random_nodes(data, pilot, self.spec, rngs[index])
            return _SmoothFit(data, pilot, ramps).fit(workers)

        return workers.run(fit_fold, range(len(pilots)))
