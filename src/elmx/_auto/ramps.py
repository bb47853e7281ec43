"""Grows a layer of sparse nodes, each a product of a few ramps on single columns.

Each round extends nodes already kept, keeps the extensions that most reduce the residual, and
solves for all the output weights again.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from elmx._auto.grid import N_KNOTS, ColumnScalings, QuantileGrid
from elmx._auto.holdout import TrainingSet
from elmx._auto.members import FeatureMap, Layer, Member
from elmx._auto.readout import NormalEquations, gram_sums, newton_sample, scores
from elmx._kernels.auto import growth, nodes
from elmx._kernels.auto.inputs import RampNodes
from elmx._typing import Floats
from elmx._utils.parallel import Workers

_DEPTH = 6
_FRESH_SHARE = 0.12
_CANDIDATES_PER_NODE = 4
_COLUMNS_PER_CANDIDATE = 24
_SPANS_PER_COLUMN = 6
# A sharp step can always fit some noise. It must beat a random ramp by this many noise variances.
_STEP_MARGIN = 20.0
_PROPOSAL_SHARE = 0.6
_MOST_PROPOSAL_ROWS = 12_000
# The penalty is this many times the share of the variance still unexplained.
_ALPHA_PER_NOISE = 150.0
_LEAST_ALPHA = 0.05
_LOGISTIC_ALPHA = 12.0
_ROUNDS_PER_CURVATURE = 3
_RANK_SHARE = 0.3
_STRETCH_POWER = 0.8
_MOST_STRETCHED_COLUMNS = 128


@dataclass(frozen=True)
class Growth:
    """The member as fitted on the train rows, and how much each of its nodes contributes."""

    member: Member
    ramps: RampNodes
    strengths: Floats


def grow(
    sample: TrainingSet,
    grid: QuantileGrid,
    n_nodes: int,
    n_rounds: int,
    logistic: bool,
    rng: np.random.Generator,
    workers: Workers,
) -> Growth:
    """At the workers' deadline, growth stops with the nodes that it has."""
    unlimited = workers.until(math.inf)
    mean = sample.mean_target()
    variance = max(sample.squared_error(mean), 1e-12)
    start = logit(mean.clip(1e-6, 1 - 1e-6)) if logistic else mean
    fitted = np.tile(start, (len(sample), 1))
    ramps, strengths = _constant_nodes(0), np.empty(0)
    weights, gram = sample.weights, np.empty((0, 0))
    sizes = np.diff(np.ceil(n_nodes * np.linspace(0, 1, n_rounds + 1) ** 1.6)).astype(int)
    for round_, size in enumerate(sizes):
        residuals = sample.targets - (expit(fitted) if logistic else fitted)
        if logistic:
            alpha = _LOGISTIC_ALPHA
            # Between updates of the curvature, only the new nodes' Gram sums are needed.
            if round_ % _ROUNDS_PER_CURVATURE == 0:
                weights, gram = newton_sample(sample, fitted).weights, np.empty((0, 0))
            residuals *= (sample.weights / weights)[:, None]
        else:
            alpha = max(_LEAST_ALPHA, _ALPHA_PER_NOISE * sample.squared_error(fitted) / variance)

        unexplained = TrainingSet(sample.X_binned, residuals, weights)
        ramps += _new_nodes(unexplained, grid, ramps, strengths, max(size, 1), alpha, rng)
        layer, known = Layer(ramps), len(gram)
        problem = TrainingSet(sample.X_binned, fitted + residuals, weights)
        sums = gram_sums(layer, problem, np.zeros(len(ramps), np.float32), unlimited, known)
        sums[:known, :known] = gram
        gram = sums[: len(ramps) + 1]
        equations = NormalEquations(layer, sums)
        member = Member(layer, equations.factor(alpha).solve(equations.rhs), alpha, logistic)
        strengths = np.sqrt(np.square(member.coef).sum(axis=1) * np.diagonal(gram))[1:]
        if round_ == len(sizes) - 1 or workers.is_late():
            break
        fitted = scores(member, sample.X_binned, unlimited)
    return Growth(member, ramps, strengths)


def _constant_nodes(count: int) -> RampNodes:
    shape = (count, _DEPTH)
    return RampNodes(
        np.full(shape, -1, np.int32), np.zeros(shape, np.float32), np.ones(shape, np.float32)
    )


def _draw_parents(
    ramps: RampNodes, strengths: Floats, count: int, rng: np.random.Generator
) -> tuple[RampNodes, tuple[np.ndarray, np.ndarray]]:
    """Variations on strong nodes, each with one slot cleared for a new ramp."""
    if strengths.sum() > 0:
        parents = ramps[rng.choice(len(ramps), count, p=strengths / strengths.sum())]
    else:
        parents = _constant_nodes(count)
    # Turning one ramp round reaches the rows that the node leaves out.
    turned = np.flatnonzero(rng.random(count) < 0.5)
    slots = turned, rng.integers(_DEPTH, size=len(turned))
    parents.slopes[slots] *= -1
    parents.offsets[slots] = 1 - parents.offsets[slots]
    parents.inputs[rng.random(count) < _FRESH_SHARE] = -1
    free = np.arange(count), rng.integers(_DEPTH, size=count)
    parents.inputs[free] = -1
    return parents, free


def _draw_columns(grid: QuantileGrid, count: int, rng: np.random.Generator) -> np.ndarray:
    """The columns that each candidate tries. Those with more thresholds are tried more often."""
    n_columns = len(grid.n_knots)
    width = min(n_columns, max(_COLUMNS_PER_CANDIDATE, n_columns // 12))
    waits = rng.exponential(size=(count, n_columns)) / np.sqrt(np.log2(grid.n_knots) + 1e-9)
    return np.sort(np.argpartition(waits, width - 1)[:, :width]).astype(np.int32)


def _new_nodes(
    unexplained: TrainingSet,
    grid: QuantileGrid,
    ramps: RampNodes,
    strengths: Floats,
    n_wanted: int,
    alpha: float,
    rng: np.random.Generator,
) -> RampNodes:
    # Judging each round's nodes on different rows keeps them from all fitting the same noise.
    n_rows = min(math.ceil(_PROPOSAL_SHARE * len(unexplained)), _MOST_PROPOSAL_ROWS)
    rows = unexplained[np.sort(rng.choice(len(unexplained), n_rows, replace=False))]
    alpha *= n_rows / len(unexplained)
    count = _CANDIDATES_PER_NODE * n_wanted + 4
    candidates, free = _draw_parents(ramps, strengths, count, rng)

    gradients = np.ascontiguousarray(rows.targets.T * rows.weights, np.float32)
    need = np.linalg.norm(gradients, axis=1).astype(np.float64) + 1e-12
    middles, widths = rng.random((2, count, _SPANS_PER_COLUMN, 1))
    candidates.inputs[free], candidates.slopes[free], candidates.offsets[free] = growth.best_ramps(
        (rows.X_binned + np.float32(0.5)).astype(np.uint8),
        grid.n_knots,
        nodes.hidden(candidates, rows.X_binned),
        gradients,
        rng.choice(len(need), count, p=need / need.sum()).astype(np.int32),
        rows.weights.astype(np.float32),
        _draw_columns(grid, count, rng),
        middles + widths**3 * [-0.5, 0.5],
        alpha,
        _STEP_MARGIN * np.mean(rows.targets.T * gradients, axis=1),
    )

    sums = np.zeros((count + 1 + len(need), count + 1))
    shifts = np.zeros(count, np.float32)
    nodes.add_gram(candidates, rows.X_binned, shifts, rows.weights, rows.targets, sums)
    lower, totals = np.tril(sums[1 : count + 1, 1:]), sums[1 : count + 1, 0]
    gram = lower + lower.T - np.outer(totals, totals / sums[0, 0])
    np.fill_diagonal(gram, np.maximum(np.diagonal(lower) - totals**2 / sums[0, 0], 0) + alpha)
    chosen = growth.forward_select(gram, sums[count + 1 :, 1:], n_wanted)
    return candidates[chosen if len(chosen) else np.arange(1)]


def stretched_view(grown: Growth, views: ColumnScalings) -> FeatureMap:
    """A view that stretches each column, and each part of it, as much as the ramps use it."""
    ramps = grown.ramps
    node, slot = np.nonzero(ramps.inputs >= 0)
    heights = ramps.slopes[node, slot, None] * np.arange(N_KNOTS) + ramps.offsets[node, slot, None]
    heights = heights.clip(0, 1)
    climbed = np.zeros(views.rank.shape)
    np.add.at(
        climbed,
        ramps.inputs[node, slot],
        grown.strengths[node, None] * np.abs(heights - heights[:, :1]),
    )
    total = climbed[:, -1:] + 1e-12
    rank = views.rank - views.rank[:, :1]
    rank /= np.maximum(rank[:, -1:], 1e-12)
    levels = (1 - _RANK_SHARE) * climbed / total + _RANK_SHARE * rank
    levels *= (total / total.max()) ** _STRETCH_POWER
    columns = np.sort(np.argsort(-total[:, 0], kind="stable")[:_MOST_STRETCHED_COLUMNS])
    return FeatureMap(columns.astype(np.int32), levels[columns].astype(np.float32))
