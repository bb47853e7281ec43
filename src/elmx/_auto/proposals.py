"""Proposes ramp nodes, each a product of a few ramps on single columns, as in MARS.

A proposal is a variation on a strong node, extended by the ramp that best fits the gradient.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from elmx._auto.newton import ProposalRows, symmetric
from elmx._auto.training_set import TrainingSet
from elmx._kernels.auto import growth, nodes
from elmx._kernels.auto.growth import N_PARENTS
from elmx._kernels.auto.inputs import RampNodes
from elmx._typing import Floats, Int32Array

DEPTH = 6
_FRESH_SHARE = 0.12
_N_COLUMNS = 20
_N_SPANS = 10
_EITHER_SIDE = np.array([-0.5, 0.5])
# A sharp step can always fit some noise. It must beat a random ramp by this many noise variances.
_STEP_MARGIN = 5.0
_N_CHILDREN = 8
_SHORTLIST = 2
_UNTRIED = 1e3
_EARLIER = np.tri(N_PARENTS, k=-1, dtype=bool)


def constant_nodes(count: int) -> RampNodes:
    shape = (count, DEPTH)
    return RampNodes(
        np.full(shape, -1, np.int32), np.zeros(shape, np.float32), np.ones(shape, np.float32)
    )


def _ramp_signs(ramps: RampNodes, column_signs: Int32Array) -> np.ndarray:
    return np.where(ramps.inputs < 0, 0, column_signs[ramps.inputs] * np.sign(ramps.slopes))


def weight_signs(ramps: RampNodes, column_signs: Int32Array) -> Int32Array:
    """The sign that keeps each node's output weight monotone, or 0 where either does.

    No node is proposed whose ramps disagree on that.
    """
    return np.sign(_ramp_signs(ramps, column_signs).sum(axis=1)).astype(np.int32)


def _turn(ramps: RampNodes, *slots: np.ndarray) -> None:
    ramps.slopes[slots] *= -1
    ramps.offsets[slots] = 1 - ramps.offsets[slots]


class Proposer:
    """Remembers which columns have served well, and tries those more often.

    It never uses the columns `left_out`.
    """

    def __init__(
        self, data: TrainingSet, rng: np.random.Generator, left_out: Sequence[int] = ()
    ) -> None:
        self._rng, self._signs, self._n_bins = rng, data.signs, data.n_bins.copy()
        self._n_bins[list(left_out)] = 1
        self._merits = np.where(self._n_bins > 1, _UNTRIED, 1e-9)

    def _variations(self, ramps: RampNodes, strengths: Floats, count: int) -> RampNodes:
        """Strong nodes, each with a ramp or all of them cleared."""
        picks, turns, fresh, turned, cleared = self._rng.random((5, count))
        running = strengths.cumsum()
        if not (len(running) and running[-1] > 0):
            return constant_nodes(count)
        parents = ramps[np.searchsorted(running, picks * running[-1])]
        # Turning one ramp round reaches the rows that the node leaves out.
        _turn(parents, np.flatnonzero(turns < 0.5), (turned[turns < 0.5] * DEPTH).astype(np.intp))
        parents.inputs[fresh < _FRESH_SHARE] = -1
        parents.inputs[np.arange(count), (cleared * DEPTH).astype(np.intp)] = -1
        return parents

    def _columns(self) -> Int32Array:
        n_columns = len(self._merits)
        if n_columns <= _N_COLUMNS:
            return np.arange(n_columns, dtype=np.int32)
        count = max(_N_COLUMNS, n_columns // (3 if self._merits.max() == _UNTRIED else 12))
        waits = self._rng.exponential(size=n_columns) / self._merits
        return np.sort(np.argpartition(waits, count)[:count]).astype(np.int32)

    def _children(
        self, parents: RampNodes, rows: ProposalRows, output: int, alpha: float
    ) -> tuple[RampNodes, Floats]:
        """Both sides of each parent's best ramp, and what they gain."""
        columns, lanes = self._columns(), np.arange(N_PARENTS)
        free = (self._rng.random((N_PARENTS, DEPTH)) + (parents.inputs < 0)).argmax(axis=1)
        parents.inputs[lanes, free] = -1
        middles, widths = self._rng.random((2, _N_SPANS, 1))
        gradient, hessian = rows.gradients[output], rows.hessians[output % len(rows.hessians)]
        margin = _STEP_MARGIN * float(gradient @ gradient) / (float(hessian.sum()) + 1e-30)
        spans = middles + widths**3 * _EITHER_SIDE
        gains, slopes, offsets = growth.best_ramps(
            parents,
            rows.X_binned,
            self._n_bins,
            gradient,
            hessian,
            columns,
            spans,
            alpha,
            margin,
            self._signs,
        )
        best = gains.argmax(axis=0)
        top = gains[best, lanes]
        if len(self._merits) > _N_COLUMNS:
            merits, before = (
                ((gains / (top + 1e-30)) ** 2).clip(1e-3, 1) ** 2,
                self._merits[columns],
            )
            merit = merits.sum(axis=1) / N_PARENTS + 1e-3
            self._merits[columns] = np.where(before < _UNTRIED, 0.8 * before + 0.2 * merit, merit)
        parents.inputs[lanes, free] = np.where(top > 0, columns[best], -1)
        parents.slopes[lanes, free], parents.offsets[lanes, free] = (
            slopes[best, lanes],
            offsets[best, lanes],
        )
        children = parents[lanes.repeat(2)]
        _turn(children, 2 * lanes + 1, free)
        # Equal gains come from equal parents.
        repeated = (np.equal.outer(top, top) & _EARLIER).any(axis=1)
        return children, np.where(repeated, 0, top).repeat(2).astype(np.float64)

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
        pool = self._variations(ramps, strengths, n_rounds * N_PARENTS)
        output = 0
        if len(rows.gradients) > 1:
            running = (np.linalg.norm(rows.gradients, axis=1).astype(np.float64) + 1e-30).cumsum()
            outputs = np.searchsorted(running, self._rng.random(n_rounds) * running[-1])
        candidates, gains, unused = constant_nodes(0), np.empty(0), np.empty(0)
        for round_ in range(n_rounds):
            parents = pool[round_ * N_PARENTS : (round_ + 1) * N_PARENTS]
            if len(rows.gradients) > 1:
                output = outputs[round_]
            if round_:
                picks = np.argsort(-unused, kind="stable")[:_N_CHILDREN]
                unused[picks] = -1
                parents = candidates[picks] + parents[_N_CHILDREN:]
            children, more = self._children(parents, rows, output, alpha)
            candidates, gains, unused = (
                candidates + children,
                np.append(gains, more),
                np.append(unused, more),
            )
        order = np.argsort(-gains, kind="stable")
        if self._signs.any():
            signs = _ramp_signs(candidates, self._signs)[order]
            order = order[signs.max(axis=1) - signs.min(axis=1) < 2]
        if not len(order):
            return constant_nodes(1)
        return _selected(candidates[order[: _SHORTLIST * n_wanted + 1]], rows, alpha, n_wanted)


def _selected(candidates: RampNodes, rows: ProposalRows, alpha: float, n_wanted: int) -> RampNodes:
    hessians = rows.hessians if len(rows.hessians) == 1 else rows.hessians.mean(axis=0)[None]
    (sums,), slopes = nodes.newton_sums(candidates, rows.X_binned, rows.gradients, hessians)
    means = sums[1:, 0] / (sums[0, 0] + 1e-30)
    gram = symmetric(sums[1:, 1:]) - np.outer(sums[1:, 0], means)
    np.fill_diagonal(gram, np.maximum(np.diagonal(gram), 0) + alpha)
    chosen = growth.forward_select(gram, slopes[:, 1:] - slopes[:, :1] * means, n_wanted)
    return candidates[chosen if len(chosen) else np.arange(1)]
