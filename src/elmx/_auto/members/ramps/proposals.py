"""Proposes ramp nodes, each a product of a few ramps on single features, as in MARS.

A proposal is a variation on a strong node, extended by the ramp that best fits the gradient.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from elmx._auto import tuning
from elmx._auto.members.learner import TrainingSet
from elmx._auto.members.newton import ProposalRows
from elmx._auto.members.ramps.nodes import constant_nodes, ramp_signs, turn
from elmx._auto.members.ramps.pairs import corner_nodes, interacting_pairs
from elmx._auto.members.schedule import Schedule
from elmx._auto.members.solves import symmetric
from elmx._kernels.auto import growth, nodes
from elmx._kernels.auto.growth import N_PARENTS
from elmx._kernels.auto.inputs import RampNodes
from elmx._typing import Float32Array, Floats, Int32Array

# The merit of a feature that has not been searched yet, far above any that has.
_UNTRIED = 1e3
_EITHER_SIDE = np.array([-0.5, 0.5])
_IS_EARLIER = np.tri(N_PARENTS, k=-1, dtype=bool)


class Proposer:
    """Remembers which features have served well, and tries those more often.

    It never uses the features `left_out`.
    """

    def __init__(
        self, data: TrainingSet, rng: np.random.Generator, left_out: Sequence[int] = ()
    ) -> None:
        self._rng, self._signs, self._n_bins = rng, data.signs, data.n_bins.copy()
        self._n_bins[list(left_out)] = 1
        self._merits = np.where(self._n_bins > 1, _UNTRIED, 1e-9)
        self._pair_screen = Schedule()

    def _variations(self, ramps: RampNodes, strengths: Floats, count: int) -> RampNodes:
        """Strong nodes, each with a ramp or all of them cleared."""
        picks, turns, fresh, turned, cleared = self._rng.random((5, count))
        running = strengths.cumsum()
        if not (len(running) and running[-1] > 0):
            return constant_nodes(count)
        parents = ramps[np.searchsorted(running, picks * running[-1])]
        # Turning one ramp round reaches the rows that the node leaves out.
        turning = np.flatnonzero(turns < 0.5)
        turn(parents, turning, (turned[turning] * tuning.RAMP_DEPTH).astype(np.intp))
        parents.inputs[fresh < tuning.FRESH_SHARE] = -1
        parents.inputs[np.arange(count), (cleared * tuning.RAMP_DEPTH).astype(np.intp)] = -1
        return parents

    def _features(self) -> Int32Array:
        """Those to search in one round, drawn by their merits."""
        n_features = len(self._merits)
        if n_features <= tuning.SEARCHED_COLUMNS:
            return np.arange(n_features, dtype=np.int32)
        # Until each feature has had its turn, a round takes a third of them.
        divisor = 3 if self._merits.max() == _UNTRIED else 12
        count = max(tuning.SEARCHED_COLUMNS, n_features // divisor)
        waits = self._rng.exponential(size=n_features) / self._merits
        return np.sort(np.argpartition(waits, count)[:count]).astype(np.int32)

    def _update_merits(self, features: Int32Array, gains: Float32Array, best: Float32Array) -> None:
        """A feature's merit is a running mean of how near it comes to each parent's best gain."""
        nearness = ((gains / (best + 1e-30)) ** 2).clip(1e-3, 1) ** 2
        merits = nearness.sum(axis=1) / N_PARENTS + 1e-3
        before = self._merits[features]
        self._merits[features] = np.where(before < _UNTRIED, 0.8 * before + 0.2 * merits, merits)

    def _children(
        self, parents: RampNodes, rows: ProposalRows, output: int, alpha: float
    ) -> tuple[RampNodes, Floats]:
        """Both sides of each parent's best ramp, and what they gain."""
        features, each = self._features(), np.arange(N_PARENTS)
        # An empty slot if there is one, and else a random one.
        priorities = self._rng.random((N_PARENTS, tuning.RAMP_DEPTH)) + (parents.inputs < 0)
        slots = priorities.argmax(axis=1)
        parents.inputs[each, slots] = -1
        middles, widths = self._rng.random((2, tuning.N_SPANS, 1))
        spans = middles + widths**3 * _EITHER_SIDE
        gradient, hessian = rows.gradients[output], rows.hessians[output % len(rows.hessians)]
        margin = tuning.STEP_MARGIN * float(gradient @ gradient) / (float(hessian.sum()) + 1e-30)
        gains, slopes, offsets = growth.best_ramps(
            parents,
            rows.X_binned,
            self._n_bins,
            gradient,
            hessian,
            features,
            spans,
            alpha,
            margin,
            self._signs,
        )
        best = gains.argmax(axis=0)
        best_gains = gains[best, each]
        if len(self._merits) > tuning.SEARCHED_COLUMNS:
            self._update_merits(features, gains, best_gains)
        parents.inputs[each, slots] = np.where(best_gains > 0, features[best], -1)
        parents.slopes[each, slots] = slopes[best, each]
        parents.offsets[each, slots] = offsets[best, each]
        children = parents[each.repeat(2)]
        turn(children, 2 * each + 1, slots)
        # Equal gains come from equal parents.
        is_repeat = (np.equal.outer(best_gains, best_gains) & _IS_EARLIER).any(axis=1)
        return children, np.where(is_repeat, 0, best_gains).repeat(2).astype(np.float64)

    def _outputs(self, gradients: Float32Array, n_rounds: int) -> list[int]:
        """The output that each round fits, drawn by the size of its gradient."""
        if len(gradients) == 1:
            return [0] * n_rounds
        running = (np.linalg.norm(gradients, axis=1).astype(np.float64) + 1e-30).cumsum()
        return np.searchsorted(running, self._rng.random(n_rounds) * running[-1]).tolist()

    def _pair_nodes(self, rows: ProposalRows) -> RampNodes:
        """Nodes for pairs that matter together, where a round cannot search every feature."""
        free = np.flatnonzero((self._n_bins > 1) & (self._signs == 0))
        if len(free) <= tuning.SEARCHED_COLUMNS or not self._pair_screen.is_due():
            return constant_nodes(0)
        self._pair_screen.note(has_paid=False)
        pairs = interacting_pairs(rows, free, self._rng)
        self._merits[pairs] = np.maximum(self._merits[pairs], 1)
        return corner_nodes(pairs, self._n_bins)

    def propose(
        self,
        ramps: RampNodes,
        strengths: Floats,
        rows: ProposalRows,
        alpha: float,
        n_rounds: int,
        n_wanted: int,
    ) -> RampNodes:
        """The `n_wanted` nodes that together best fit the rows' gradients.

        In each round, some of the parents are the best children of the rounds before.
        """
        alpha *= rows.share
        variations = self._variations(ramps, strengths, n_rounds * N_PARENTS)
        candidates, gains, unused_gains = constant_nodes(0), np.empty(0), np.empty(0)
        for round_, output in enumerate(self._outputs(rows.gradients, n_rounds)):
            parents = variations[round_ * N_PARENTS : (round_ + 1) * N_PARENTS]
            if round_:
                picks = np.argsort(-unused_gains, kind="stable")[: tuning.N_CHILDREN]
                unused_gains[picks] = -1
                parents = candidates[picks] + parents[tuning.N_CHILDREN :]
            children, child_gains = self._children(parents, rows, output, alpha)
            candidates += children
            gains = np.append(gains, child_gains)
            unused_gains = np.append(unused_gains, child_gains)
        order = np.argsort(-gains, kind="stable")
        if self._signs.any():
            # No weight makes a node monotone if its ramps pull both ways.
            signs = ramp_signs(candidates, self._signs)[order]
            order = order[signs.max(axis=1) - signs.min(axis=1) < 2]
        if not len(order):
            return constant_nodes(1)
        shortlist = candidates[order[: tuning.SHORTLIST * n_wanted + 1]] + self._pair_nodes(rows)
        return _selected(shortlist, rows, alpha, n_wanted)


def _selected(candidates: RampNodes, rows: ProposalRows, alpha: float, n_wanted: int) -> RampNodes:
    """Forward selection among the candidates, once the intercept is taken out of them."""
    hessians = rows.hessians if len(rows.hessians) == 1 else rows.hessians.mean(axis=0)[None]
    (sums,), gradients = nodes.newton_sums(candidates, rows.X_binned, rows.gradients, hessians)
    means = sums[1:, 0] / (sums[0, 0] + 1e-30)
    gram = symmetric(sums[1:, 1:]) - np.outer(sums[1:, 0], means)
    np.fill_diagonal(gram, np.maximum(np.diagonal(gram), 0) + alpha)
    chosen = growth.forward_select(gram, gradients[:, 1:] - gradients[:, :1] * means, n_wanted)
    return candidates[chosen if len(chosen) else np.arange(1)]
