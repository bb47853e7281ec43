"""Newton steps on a layer's output weights, for the training rows and the final ones at once.

The two fits share the nodes' values and most of the Hessian, so the second costs little.
"""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from elmx._auto.losses import BinaryLogLoss, Loss
from elmx._auto.tasks import row_tasks
from elmx._auto.training_set import TrainingSet
from elmx._kernels.auto import derivatives, nodes
from elmx._kernels.auto.inputs import Nodes
from elmx._typing import Float32Array, Floats, Int32Array
from elmx._utils.parallel import Workers

# Beyond this many outputs, they share the mean of their Hessians.
_MOST_HESSIANS = 32
# Far from the optimum of a loss with a log or logit link, a Newton step can be wildly long.
_LONGEST_STEP = 3.0
# Rows for proposals are drawn from a window this many times their number.
_WINDOW = 6
_HESSIAN_BALANCE = 0.5
_RIDGE = 100.0
_LEAST_DISPERSION = 1e-4


def ramp_alpha(loss: Loss, energy: float, curvature: float) -> float:
    """From the sums of the squared gradients and of the Hessians."""
    return (
        _RIDGE * loss.precision * max(float(energy) / (float(curvature) + 1e-30), _LEAST_DISPERSION)
    )


def symmetric(lower: Floats) -> Floats:
    return np.where(np.tri(lower.shape[-1], dtype=bool), lower, lower.swapaxes(-1, -2))


def newton_step(
    grams: Floats, slopes: Floats, ridge: np.ndarray, signs: Int32Array | None = None
) -> np.ndarray:
    """Solve ``(gram + diag(ridge)) step = −slope``, for slopes of shape (..., outputs, weights).

    `grams` holds one lower triangle for all outputs, or one for each. Where `signs` is not 0, the
    step has that sign. The first weight is the intercept, and has no entry in `signs`.
    """
    matrices = symmetric(grams)
    diagonal = np.einsum("...ii->...i", matrices)
    # The sums come from float32 products, whose rounding must not make them indefinite.
    diagonal += ridge + 1e-6 * diagonal + 1e-12
    if signs is not None and signs.any():
        matrices, steps = (
            np.broadcast_to(matrices, (*slopes.shape, len(ridge))),
            np.empty(slopes.shape),
        )
        for at in np.ndindex(slopes.shape[:-1]):
            steps[at] = signed_solve(matrices[at], -slopes[at], np.append(0, signs))
        return steps
    if matrices.shape[-3] == 1:
        return np.linalg.solve(matrices[..., 0, :, :], -slopes.swapaxes(-1, -2)).swapaxes(-1, -2)
    return np.linalg.solve(matrices, -slopes[..., None])[..., 0]


def signed_solve(matrix: Floats, rhs: Floats, signs: np.ndarray) -> Floats:
    """Minimise ``xᵀAx / 2 − rhsᵀx``, where each x has its sign, or any where that is 0."""
    bound, free = np.flatnonzero(signs), np.flatnonzero(signs == 0)
    # With the free unknowns eliminated, it is non-negative least squares.
    coupling = matrix[np.ix_(free, bound)]
    solved = np.linalg.solve(matrix[np.ix_(free, free)], np.column_stack([coupling, rhs[free]]))
    values, vectors = np.linalg.eigh(matrix[np.ix_(bound, bound)] - coupling.T @ solved[:, :-1])
    roots = np.sqrt(np.maximum(values, 1e-12 * abs(values[-1]) + 1e-300))
    target = (rhs[bound] - coupling.T @ solved[:, -1]) @ vectors / roots
    x = np.empty(len(rhs))
    x[bound] = (
        nnls(roots[:, None] * vectors.T * signs[bound], target, maxiter=100 * len(bound))[0]
        * signs[bound]
    )
    x[free] = solved[:, -1] - solved[:, :-1] @ x[bound]
    return x


class ProposalRows(NamedTuple):
    """A weighted sample that stands for the `share` of the training rows."""

    X_binned: Float32Array
    gradients: Float32Array
    hessians: Float32Array
    share: float


class NewtonState:
    """The scores of both fits, of shape (2, outputs, rows), and their weighted derivatives."""

    def __init__(self, data: TrainingSet, workers: Workers) -> None:
        self.data, self.workers, fold = data, workers, data.fold
        self.scores = data.baseline_scores()
        n_outputs, n = data.y.shape
        edges = 0, fold.n_train, n - fold.n_held_out, n
        self.tasks = [
            slice(start + part.start, start + part.stop)
            for start, stop in pairwise(edges)
            if stop > start
            for part in row_tasks(stop - start, 4 * n_outputs)
        ]
        n_hessians = len(data.derivatives(self.scores[0], slice(1))[1])
        self.gradients = np.zeros((2, n_outputs, n), np.float32)
        self.hessians = np.zeros((n_hessians if n_hessians <= _MOST_HESSIANS else 1, n), np.float32)
        workers.run(self._refresh, self.tasks)

    def _refresh(self, rows: slice) -> None:
        data, trains = self.data, rows.start < self.data.fold.n_train
        if rows.start >= data.fold.n_final:
            return
        if isinstance(data.loss, BinaryLogLoss) and len(self.hessians) == len(data.y):
            for fit in range(1 - trains, 2):
                hessians = self.hessians if fit == 1 - trains else None
                derivatives.log_loss(
                    data.y,
                    self.scores[fit],
                    data.weights,
                    rows.start,
                    rows.stop,
                    self.gradients[fit],
                    hessians,
                )
            return
        self.gradients[1 - trains, :, rows], hessians = data.derivatives(
            self.scores[1 - trains], rows
        )
        if len(hessians) > len(self.hessians):
            # A row's curvature lies in a few classes, so the plain mean would understate it.
            hessians = np.square(hessians).sum(axis=0) / (4 * hessians.sum(axis=0) + 1e-30)
        self.hessians[:, rows] = hessians
        if trains:
            final = data.loss.gradient(data.y[:, rows], self.scores[1, :, rows])
            np.multiply(final, data.weights[rows], out=self.gradients[1, :, rows])

    def alpha(self) -> float:
        """The ridge penalty for ramps. It follows the noise variance that is left."""
        rows = slice(min(self.data.fold.n_train, 8192))
        gradients = self.gradients[0, :, rows]
        energy = np.einsum("kn,kn->", gradients, gradients / self.data.weights[rows])
        curvature = self.hessians[:, rows].sum() / len(self.hessians)
        return ramp_alpha(self.data.loss, energy / len(gradients), curvature)

    def sums(self, layer: Nodes, inputs: Float32Array) -> tuple[Floats, Floats]:
        """The Gram matrices and slopes of both fits, each with a first axis of 2."""
        fold, (n_outputs, n) = self.data.fold, self.data.y.shape
        gradients = self.gradients.reshape(-1, n)
        tasks = [rows for rows in self.tasks if rows.start < fold.n_final]
        width = len(layer) + 1
        grams, slopes = (
            np.zeros((2, len(self.hessians), width, width)),
            np.zeros((2 * n_outputs, width)),
        )

        def part(rows: slice) -> tuple[Floats, Floats]:
            self.workers.check_time()
            return nodes.newton_sums(
                layer, inputs[:, rows], gradients[:, rows], self.hessians[:, rows]
            )

        for rows, (gram, slope) in zip(tasks, self.workers.map(part, tasks), strict=True):
            grams[int(rows.start >= fold.n_train)] += gram
            slopes += slope
        grams[1] += grams[0]
        return grams, slopes.reshape(2, n_outputs, -1)

    def bounded(self, steps: Floats, heights: np.ndarray | float = 1.0) -> Floats:
        """`heights` has the range of each node's values."""
        if self.data.loss.link == "identity":
            return steps
        return steps / np.maximum(
            np.abs(steps * heights).max(axis=-1, keepdims=True) / _LONGEST_STEP, 1
        )

    def add(self, layer: Nodes, inputs: Float32Array, steps: Floats) -> None:
        """Take steps of shape (2, outputs, weights)."""
        coef = np.ascontiguousarray(steps.reshape(-1, steps.shape[2]).T, np.float32)
        totals = self.scores.reshape(coef.shape[1], -1)

        def part(rows: slice) -> None:
            nodes.add_outputs(layer, inputs[:, rows], coef, totals[:, rows])
            self._refresh(rows)

        self.workers.run(part, self.tasks)

    def resolve(
        self,
        layer: Nodes,
        inputs: Float32Array,
        coef: Floats,
        alpha: float,
        signs: Int32Array | None = None,
    ) -> Floats:
        """Take a full step on all of a layer's weights `coef`, and return the new ones."""
        grams, slopes = self.sums(layer, inputs)
        slopes -= (symmetric(grams) @ coef[..., None])[..., 0]
        steps = self.bounded(
            newton_step(grams, slopes, np.append(0, np.full(len(layer), alpha)), signs) - coef
        )
        self.add(layer, inputs, steps)
        return coef + steps

    def held_out(self) -> Float32Array:
        return self.scores[0][:, self.data.fold.held_out]

    def proposal_rows(self, count: int, rng: np.random.Generator) -> ProposalRows:
        """About `count` training rows, each drawn in proportion to its derivatives.

        This is minimal variance sampling (Ibragimov and Gusev, 2019).
        """
        n = self.data.fold.n_train
        span = min(n, _WINDOW * count)
        start = min(int(rng.integers(-(-n // span))) * span, n - span)
        lines = self.data.X_binned, self.gradients[0], self.hessians
        drawn = derivatives.draw_rows(
            *lines, start, start + span, count, _HESSIAN_BALANCE, rng.random()
        )
        return ProposalRows(*drawn, span / n)
