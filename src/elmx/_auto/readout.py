"""Closed-form output weights, with the penalty chosen by exact leave-one-out."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
from scipy.special import expit

from elmx._auto.holdout import TrainingSet
from elmx._auto.members import Layer, Member
from elmx._auto.tasks import over_rows
from elmx._kernels.auto import nodes
from elmx._kernels.auto.factor import Factor
from elmx._kernels.auto.inputs import RadialNodes
from elmx._typing import Float32Array, Floats
from elmx._utils.parallel import Workers

_ALPHA_STEP = 4.0
_SEARCH_ROWS = 1536
_SHIFT_ROWS = 512
_ROUNDING = float(np.finfo(np.float32).eps)
_LEAST_SLACK = 1e-3
_LEAST_CURVATURE = 1e-3


@dataclass(frozen=True)
class Fit:
    """A member, with its leave-one-out outputs for the sample's held-out rows."""

    member: Member
    held_out: Floats


@dataclass(frozen=True)
class _Trial:
    error: float
    alpha: float
    coef: Floats
    held_out: Floats
    factor: Factor


def gram_sums(
    layer: Layer, sample: TrainingSet, shifts: Float32Array, workers: Workers, known: int = 0
) -> Floats:
    """HᵀWH above TᵀWH, as `nodes.add_gram` defines them. They add up over rows."""
    width = len(layer.nodes) + 1

    def part(rows: slice) -> Floats:
        some = sample[rows]
        sums = np.zeros((width + some.targets.shape[1], width))
        inputs = layer.inputs(some.X_binned)
        nodes.add_gram(layer.nodes, inputs, shifts, some.weights, some.targets, sums, known)
        return sums

    return reduce(lambda a, b: np.add(a, b, out=a), over_rows(workers, part, sample.X_binned.shape))


def scores(member: Member, X_binned: Float32Array, workers: Workers) -> Floats:
    return np.vstack(
        list(over_rows(workers, lambda rows: member.scores(X_binned[:, rows]), X_binned.shape))
    )


def newton_sample(sample: TrainingSet, logits: Floats) -> TrainingSet:
    """The weighted least-squares problem whose solution is a Newton step on the log loss."""
    proba = expit(logits)
    curvature = np.maximum(proba * (1 - proba), _LEAST_CURVATURE)
    return replace(
        sample,
        targets=logits + (sample.targets - proba) / curvature,
        weights=sample.weights * curvature[:, 0],
    )


def unshifted(coef: Floats, shifts: Float32Array) -> Floats:
    """Output weights for the nodes as they are, from those for the nodes less `shifts`."""
    return np.vstack([coef[0] - shifts @ coef[1:], coef[1:]])


class NormalEquations:
    """Solves the sums of `gram_sums` at any penalty. The intercept is not penalised.

    Radial nodes pay βᵀKβ, K being their values at each other's centres. Others pay βᵀβ.
    """

    def __init__(self, layer: Layer, sums: Floats) -> None:
        width = sums.shape[1]
        self.gram = np.ascontiguousarray(sums[:width].astype(np.float32).T)
        self.rhs = sums[width:].T
        self.penalised = np.minimum(np.arange(width), 1.0)
        self.floor = _ROUNDING * np.sqrt(width) * (np.diagonal(sums) + 1e-3) * self.penalised
        self.kernel = None
        if isinstance(layer.nodes, RadialNodes):
            self.kernel = np.zeros((width, width), np.float32)
            self.kernel[1:, 1:] = nodes.hidden(layer.nodes, layer.nodes.centres.T.copy())

    def factor(self, alpha: float) -> Factor:
        ridge = alpha * self.penalised * (1.0 if self.kernel is None else 1e-4)
        return _factor_above_rounding(self.gram, self.kernel, alpha, ridge, self.floor)


def _factor_above_rounding(
    base: Float32Array, penalty: Float32Array | None, alpha: float, ridge: Floats, floor: Floats
) -> Factor:
    """`floor` is the likely size of float32 rounding. It is raised if it proves too small.

    The steps are small because the floor is a penalty too, which blurs a large layer's fit.
    """
    for margin in 2.0 ** np.arange(22):
        try:
            return Factor(base, penalty, alpha, ridge + margin * floor)
        except np.linalg.LinAlgError:
            continue
    raise np.linalg.LinAlgError("The hidden layer's Gram matrix could not be factored.")


def _search(attempt: Callable[[float], _Trial], alpha: float, n_alphas: int) -> _Trial:
    """Walk downhill from `alpha`, trying at most `n_alphas` penalties."""
    best, step, may_turn = attempt(alpha), 1 / _ALPHA_STEP, True
    for _ in range(n_alphas - 1):
        trial = attempt(best.alpha * step)
        if trial.error < best.error * (1 - 1e-4):
            best = trial
        elif may_turn:
            step = 1 / step
        else:
            break
        may_turn = False
    return best


def fit_readout(
    layer: Layer,
    sample: TrainingSet,
    alpha: float,
    n_alphas: int,
    workers: Workers,
    logits: Floats | None = None,
) -> Fit:
    """Ridge output weights on all the rows. With `logits`, one Newton step on from those."""
    problem = sample if logits is None else newton_sample(sample, logits)
    # Centring the nodes and targets keeps float32 products from cancelling.
    shifts = layer.hidden(sample.X_binned[:, :_SHIFT_ROWS]).mean(axis=1)
    mean = problem.mean_target()
    problem = replace(problem, targets=problem.targets - mean)
    equations = NormalEquations(layer, gram_sums(layer, problem, shifts, workers))
    held_out, truth = problem.held_out, sample.held_out

    def design(rows: slice) -> Float32Array:
        values = layer.hidden(held_out.X_binned[:, rows])
        lines = np.ones((len(values) + 1, values.shape[1]), np.float32)
        np.subtract(values, shifts[:, None], out=lines[1:])
        return lines

    def leave_one_out(factor: Factor, coef: Floats, rows: slice, lines: Float32Array) -> Floats:
        workers.check_time()
        some = held_out[rows]
        slack = np.maximum(1 - some.weights * factor.quadratic_forms(lines), _LEAST_SLACK)
        residuals = some.targets - (coef.T.astype(np.float32) @ lines).T
        outputs = mean + some.targets - residuals / slack[:, None]
        return outputs if logits is None else expit(outputs)

    first, *others = (slice(at, at + _SEARCH_ROWS) for at in range(0, len(truth), _SEARCH_ROWS))
    first_lines = design(first)

    def attempt(alpha: float) -> _Trial:
        factor = equations.factor(alpha)
        coef = factor.solve(equations.rhs)
        outputs = leave_one_out(factor, coef, first, first_lines)
        return _Trial(truth[first].squared_error(outputs), alpha, coef, outputs, factor)

    best = _search(attempt, alpha, n_alphas)
    rest = workers.run(
        lambda rows: leave_one_out(best.factor, best.coef, rows, design(rows)), others
    )
    coef = unshifted(best.coef, shifts)
    coef[0] += mean
    return Fit(
        Member(layer, coef, best.alpha, logits is not None), np.vstack([best.held_out, *rest])
    )


def fit_interpolating(
    layer: Layer, sample: TrainingSet, alpha: float, n_alphas: int, workers: Workers
) -> Fit:
    """`fit_readout` for radial nodes centred on each row in turn, where K + α/w is enough."""
    kernel = layer.hidden(sample.X_binned)
    mean, truth = sample.mean_target(), sample.held_out
    floor = np.full(len(sample), _ROUNDING * np.sqrt(len(sample)))

    def attempt(alpha: float) -> _Trial:
        workers.check_time()
        ridge = np.minimum(alpha / sample.weights, 1e12)
        factor = _factor_above_rounding(kernel, None, 0.0, ridge, floor)
        coef = factor.solve(sample.targets - mean)
        outputs = truth.targets - coef[-len(truth) :] / factor.inverse_diagonal(len(truth))[:, None]
        return _Trial(truth.squared_error(outputs), alpha, coef, outputs, factor)

    best = _search(attempt, alpha, n_alphas)
    return Fit(Member(layer, np.vstack([mean, best.coef]), best.alpha), best.held_out)
