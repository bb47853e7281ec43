"""Kernel ridge regression on one part of the space at a time, for both of a fold's fits.

Points have shape (inputs, rows).
"""

from __future__ import annotations

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from elmx._auto import tuning
from elmx._auto.data.folds import FINAL, TRAIN
from elmx._auto.efforts import KernelSpec
from elmx._auto.members.learner import Pilot, TrainingSet
from elmx._auto.members.newton import working_response
from elmx._auto.members.radial.layer import class_scores
from elmx._auto.members.radial.partitions import typical_distance
from elmx._kernels.auto import nodes, pools
from elmx._kernels.auto.factor import Factor
from elmx._kernels.auto.inputs import RadialNodes
from elmx._typing import Float32Array, Floats, Indices

# The likely size of float32 rounding for each row of a kernel, and multiples of it to try.
_ROUNDING = 1e-7
_MARGINS = (1, 10, 1000)


def factored(kernel: Float32Array, ridge: Floats) -> Factor:
    """Adds the likely size of float32 rounding to the ridge, and more if that proves too little."""
    ridge, rounding = np.minimum(ridge, 1e9), _ROUNDING * len(ridge)
    for margin in _MARGINS:
        with suppress(np.linalg.LinAlgError):
            return Factor(kernel, ridge + margin * rounding)
    return Factor(kernel, ridge + len(ridge))


class RidgeProblem:
    """The weighted least squares that a layer solves.

    `targets` has shape (2, outputs, rows) and `means` (2, outputs), for both fits. The layer's
    scores are added to those of `base_members`. For the training fit, those are `base`.
    """

    def __init__(self, data: TrainingSet, spec: KernelSpec, pilot: Pilot) -> None:
        self.data, self.spec, self.sharpness = data, spec, 0.0
        # Radial nodes do not read the time, so they always build on the levels and seasons.
        start = pilot.slow
        self.base_members = start.members if start else ()
        self.base = start.scores[TRAIN] if start else np.zeros_like(data.y)
        if data.loss.allows_least_squares and not start:
            self.targets, weights = np.broadcast_to(data.y, (2, *data.y.shape)), data.weights
            self.sharpness = data.loss.sharpness(len(data.y))
        else:
            self.targets, weights = working_response(data, pilot.scores)
            self.targets += pilot.scores - (start.scores if start else 0)
        self.weights = weights.astype(np.float64) / weights[: data.fold.n_train].mean()
        self.means = np.zeros((2, len(data.y)))
        for fit, n in enumerate([data.fold.n_train, data.fold.n_final]):
            own = self.weights[:n]
            self.means[fit] = self.targets[fit, :, :n] @ own / own.sum()

    def scores(self, outputs: list[Floats], rows: Indices) -> np.ndarray:
        """The training fit's, from some parts' outputs for these rows."""
        joined = np.concatenate(outputs, axis=1)
        if self.sharpness:
            joined = class_scores(joined, self.sharpness)
        return joined + self.base[:, rows]


class Located(NamedTuple):
    """Ascending positions among all the rows, or all the centres, and the points of them all.

    The first `n_train` of all belong to the training fit.
    """

    positions: Indices
    points: Float32Array
    n_train: int

    def at_most(self, count: int) -> Located:
        """A part that could not be split holds many equal points, and some of them will do."""
        return self._replace(positions=self.positions[:: len(self.positions) // count + 1])

    def own_points(self) -> Float32Array:
        return self.points.take(self.positions, axis=1)

    def sizes(self) -> list[int]:
        """How many each fit has."""
        return [int(np.searchsorted(self.positions, self.n_train)), len(self.positions)]


class PartProblem:
    """One part's kernel ridge problem, with a node on each of its rows.

    `rows` are the final fit's, and `held_out` the rows to score.
    """

    def __init__(self, problem: RidgeProblem, rows: Located, held_out: Indices) -> None:
        self.problem, self.held_out, self.centres = problem, held_out, rows.positions
        self._rows, self._sizes, points = rows.positions, rows.sizes(), rows.own_points()
        self.factor = np.float32(
            1 / (problem.spec.width * typical_distance(points, problem.spec.kind))
        )
        self._points = points * self.factor
        self._queries = rows.points.take(held_out, axis=1) * self.factor
        self._weights = problem.weights[self._rows]
        targets, self._means = problem.targets[:, :, self._rows], problem.means.copy()
        # The part's own mean, to which the overall one adds a row.
        for fit, n in enumerate(self._sizes):
            total = targets[fit, :, :n] @ self._weights[:n] + self._means[fit]
            self._means[fit] = total / (self._weights[:n].sum() + 1)
        self._deviations = targets - self._means[:, :, None]

    def _set_nodes(self, points: Float32Array) -> None:
        self._nodes = RadialNodes(self.problem.spec.kind, points.T.copy())

    def prepare(self) -> None:
        """Do the work that every penalty shares."""
        self._set_nodes(self._points)
        self._kernel = nodes.hidden(self._nodes, self._points)

    def _weights_of_fits(self, alpha: float) -> Floats:
        """Of shape (2, nodes, outputs)."""
        _, n_outputs, n = self._deviations.shape
        # The training rows lead, so one factor serves both fits.
        factor = factored(self._kernel, alpha / self._weights)
        coef = factor.solve(self._deviations.reshape(-1, n).T, np.repeat(self._sizes, n_outputs))
        return np.array(np.hsplit(coef, 2))

    def solve(self, alpha: float) -> tuple[Floats, Floats]:
        """The final output weights, led by the intercept, and the held-out rows' outputs."""
        means = self._means[:, None]
        if not len(self.centres):
            return means[FINAL], means[TRAIN].T.repeat(len(self.held_out), axis=1)
        coef = np.concatenate([means, self._weights_of_fits(alpha)], axis=1)
        return coef[FINAL], nodes.outputs(self._nodes, self._queries, coef[TRAIN])


class PooledPartProblem(PartProblem):
    """With nodes on other `centres`, and weights that are solved on all the rows.

    This is Nyström's method. The nodes are whitened by the Cholesky factor of their own kernel,
    which makes the penalty a plain ridge, and keeps the sums within float32's precision.
    """

    def __init__(
        self, problem: RidgeProblem, rows: Located, held_out: Indices, centres: Located
    ) -> None:
        super().__init__(problem, rows, held_out)
        self.centres, self._n_nodes = centres.positions, centres.sizes()
        self._centre_points = centres.own_points() * self.factor

    def _whitener(self) -> Float32Array:
        kernel = nodes.hidden(self._nodes, self._centre_points)
        for margin in _MARGINS:
            with suppress(np.linalg.LinAlgError):
                return pools.cholesky(kernel, margin * _ROUNDING * len(kernel))
        return pools.cholesky(kernel, len(kernel))

    def prepare(self) -> None:
        self._set_nodes(self._centre_points)
        self._factor, roots = self._whitener(), np.sqrt(self._weights, dtype=np.float32)
        design = nodes.hidden(self._nodes, self._points)
        design *= roots
        pools.divide(self._factor, design, False)
        gram, start = np.zeros_like(self._factor), 0
        self._systems = []
        for fit, (n, m) in enumerate(zip(self._sizes, self._n_nodes, strict=True)):
            pools.add_gram(design, start, n, gram)
            targets = (self._deviations[fit, :, :n] * roots[:n]).astype(np.float32)
            self._systems.append((gram[:m, :m].copy(), design[:m, :n] @ targets.T))
            start = n

    def _weights_of_fits(self, alpha: float) -> Floats:
        coef = np.zeros((2, len(self.centres), self._deviations.shape[1]), np.float32)
        for own, (gram, products) in zip(coef, self._systems, strict=True):
            if m := len(gram):
                ridge = max(alpha, tuning.LEAST_POOLED_ALPHA) + _ROUNDING * float(np.trace(gram))
                own[:m] = factored(gram, np.full(m, ridge)).solve(products)
                pools.divide(self._factor, own[:m], True)
        return coef.astype(np.float64)
