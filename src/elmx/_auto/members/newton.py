"""Newton steps on a layer's output weights, for the training fit and the final one at once.

The two fits share the nodes' values and most of the Hessian, so the second costs little.
"""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from elmx._auto import tuning
from elmx._auto.data.folds import FINAL, TRAIN
from elmx._auto.data.tasks import row_tasks
from elmx._auto.losses import Loss
from elmx._auto.members.learner import TrainingSet
from elmx._auto.members.solves import newton_step, symmetric
from elmx._kernels.auto import derivatives, nodes
from elmx._kernels.auto.inputs import Nodes
from elmx._typing import Float32Array, Floats, Int32Array
from elmx._utils.parallel import Workers


def ramp_alpha(loss: Loss, energy: float, curvature: float) -> float:
    """The ridge penalty for ramps, from the sums of the squared gradients and of the Hessians."""
    dispersion = float(energy) / (float(curvature) + 1e-30)
    return tuning.RAMP_RIDGE * loss.precision * max(dispersion, tuning.LEAST_DISPERSION)


def step_length(
    data: TrainingSet,
    change: Float32Array,
    scores: Float32Array,
    hessians: Float32Array,
    slope: float,
    penalty: float,
) -> float:
    """Newton's, along a direction that moves the first rows' scores by `change`.

    `slope` is that of the penalised loss, and `penalty` the ridge's part of its curvature.
    """
    loss, weights = data.loss, data.weights[: change.shape[1]]
    (centred,), hessians = loss.diagonal_curvature(change[None], scores, hessians, weights)
    curvature = float((np.square(centred) * hessians).sum(dtype=np.float64)) + penalty
    length = -slope / (curvature + 1e-300)
    if loss.link.is_identity:
        return length
    # The curvature holds only nearby, so limit the step of a typical row.
    typical = float(np.abs(change[:, : tuning.DISPERSION_ROWS]).max(axis=0).mean())
    return min(length, tuning.LONGEST_STEP / 2 / (typical + 1e-30))


def working_response(data: TrainingSet, scores: Float32Array) -> tuple[np.ndarray, np.ndarray]:
    """IRLS from these scores of both fits: each row's Newton step, and one weight for each row.

    The rows that do not train take the final fit's weights.
    """
    n_train, everything = data.fold.n_train, slice(None)
    train_gradients, hessians = data.derivatives(scores[TRAIN], everything)
    final_gradients, final_hessians = data.derivatives(scores[FINAL], everything)
    hessians[:, n_train:] = final_hessians[:, n_train:]
    weights = hessians.mean(axis=0)
    weights += 0.01 * weights[:n_train].mean() * data.weights
    if data.loss.link.is_exponential:
        longest = tuning.LONGEST_ROW_STEP
        pulls = np.hstack([train_gradients[:, :n_train], final_gradients[:, n_train:]])
        weights = np.maximum(weights, np.abs(pulls).max(axis=0) / longest)
        final_gradients = final_gradients.clip(-2 * longest * weights, 2 * longest * weights)
    steps = -np.array([train_gradients, final_gradients]) / weights
    if not data.loss.link.is_identity:
        # Held-out rows judge only the training fit. If that has met no row of some kind, the final
        # fit must not go far beyond it.
        longest = max(2 * np.abs(steps[TRAIN, :, :n_train]).max(), tuning.LONGEST_ROW_STEP)
        steps[FINAL] = steps[FINAL].clip(-longest, longest)
        curvatures = weights / data.weights
        weights = np.minimum(weights, curvatures[:n_train].max() * data.weights)
    return steps, weights


class ProposalRows(NamedTuple):
    """A weighted sample that stands for the `share` of the training rows."""

    X_binned: Float32Array
    gradients: Float32Array
    hessians: Float32Array
    share: float


class NewtonState:
    """The scores of both fits, and their weighted derivatives.

    `scores` and `gradients` have shape (2, outputs, rows). `hessians` has a line for each output,
    or one for all. It is the training fit's on the training rows, and the final fit's elsewhere.
    """

    def __init__(
        self, data: TrainingSet, workers: Workers, scores: Float32Array | None = None
    ) -> None:
        self.data, self.workers = data, workers
        self.scores = data.baseline_scores() if scores is None else scores.copy()
        n_outputs, n = data.y.shape
        # No task has rows of two kinds.
        edges = 0, data.fold.n_train, n - data.fold.n_held_out, n
        self.tasks = [
            slice(start + part.start, start + part.stop)
            for start, stop in pairwise(edges)
            if stop > start
            for part in row_tasks(stop - start, 4 * n_outputs)
        ]
        _, first_hessians = data.derivatives(self.scores[TRAIN], slice(1))
        self.gradients = np.zeros((2, n_outputs, n), np.float32)
        self.hessians = np.zeros((len(first_hessians), n), np.float32)
        self.refresh()

    def refresh(self) -> None:
        """Bring the derivatives up to date with the scores."""
        self.workers.run(self._refresh, self.tasks)

    def _refresh(self, rows: slice) -> None:
        fold = self.data.fold
        if rows.start < fold.n_train:
            self._write_derivatives(TRAIN, rows, self.hessians)
            self._write_derivatives(FINAL, rows, None)
        elif rows.start < fold.n_final:
            self._write_derivatives(FINAL, rows, self.hessians)

    def _write_derivatives(self, fit: int, rows: slice, hessians: Float32Array | None) -> None:
        data, scores, gradients = self.data, self.scores[fit], self.gradients[fit]
        data.loss.write_derivatives(data.y, scores, data.weights, rows, gradients, hessians)

    def alpha(self) -> float:
        """The ridge penalty for ramps. It follows the noise variance that is left."""
        rows = slice(min(self.data.fold.n_train, tuning.DISPERSION_ROWS))
        gradients = self.gradients[TRAIN, :, rows]
        energy = np.einsum("kn,kn->", gradients, gradients / self.data.weights[rows])
        curvature = self.hessians[:, rows].sum() / len(self.hessians)
        return ramp_alpha(self.data.loss, energy / len(gradients), curvature)

    def dispersion(self) -> float:
        """The variance of a sum of gradients, for each unit of its Hessian."""
        rows = slice(self.data.fold.n_train)
        gradients = self.gradients[TRAIN, :, rows]
        energy = np.einsum("kn,kn->", gradients, gradients) / len(gradients)
        return float(energy) / (float(self.hessians[:, rows].mean(axis=0).sum()) + 1e-30)

    def _gram_hessians(self, rows: slice) -> Float32Array:
        """Many outputs share one line, since each would take a Gram matrix."""
        hessians = self.hessians[:, rows]
        if len(hessians) <= tuning.MOST_HESSIANS:
            return hessians
        if not self.data.loss.is_for_classes:
            return hessians.mean(axis=0, keepdims=True)
        # A row's curvature lies in a few classes, so the plain mean would understate it.
        squares = np.einsum("kn,kn->n", hessians, hessians)
        return (squares / (4 * hessians.sum(axis=0) + np.float32(1e-30)))[None]

    def sums(self, layer: Nodes, inputs: Float32Array) -> tuple[Floats, Floats]:
        """Both fits' Hessians and gradients in the layer's weights, the intercept first.

        They have shape (2, Hessians, weights, weights) and (2, outputs, weights).
        """
        fold, (n_outputs, n) = self.data.fold, self.data.y.shape
        row_gradients = self.gradients.reshape(-1, n)
        tasks = [rows for rows in self.tasks if rows.start < fold.n_final]
        width = len(layer) + 1
        grams = np.zeros((2, len(self._gram_hessians(slice(1))), width, width))
        gradients = np.zeros((2 * n_outputs, width))

        def part(rows: slice) -> tuple[Floats, Floats]:
            self.workers.check_time()
            return nodes.newton_sums(
                layer, inputs[:, rows], row_gradients[:, rows], self._gram_hessians(rows)
            )

        for rows, (gram, gradient) in zip(tasks, self.workers.map(part, tasks), strict=True):
            grams[TRAIN if rows.start < fold.n_train else FINAL] += gram
            gradients += gradient
        grams[FINAL] += grams[TRAIN]
        return grams, gradients.reshape(2, n_outputs, -1)

    def bounded(self, steps: Floats, heights: np.ndarray | float = 1.0) -> Floats:
        """Shortened where a link makes long steps unsafe. `heights` has each node's range."""
        if self.data.loss.link.is_identity:
            return steps
        lengths = np.abs(steps * heights).max(axis=-1, keepdims=True)
        return steps / np.maximum(lengths / tuning.LONGEST_STEP, 1)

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
        grams, gradients = self.sums(layer, inputs)
        # The penalty and the signs apply to the whole weights, so solve for those from zero.
        gradients -= (symmetric(grams) @ coef[..., None])[..., 0]
        ridge = np.append(0, np.full(len(layer), alpha))
        steps = self.bounded(newton_step(grams, gradients, ridge, signs) - coef)
        self.add(layer, inputs, steps)
        return coef + steps

    def final_coef(self, coef: Floats) -> Floats:
        """The final fit's weights as a member holds them: (weights, outputs), with the baseline."""
        final = coef[FINAL].T.copy()
        final[0] += self.data.baselines[FINAL]
        return final

    def held_out(self) -> Float32Array:
        return self.scores[TRAIN][:, self.data.fold.held_out]

    def proposal_rows(self, count: int, rng: np.random.Generator) -> ProposalRows:
        """About `count` training rows, each drawn in proportion to its derivatives.

        This is minimal variance sampling (Ibragimov and Gusev, 2019).
        """
        n = self.data.fold.n_train
        span = min(n, tuning.PROPOSAL_WINDOW * count)
        n_windows = -(-n // span)
        start = min(int(rng.integers(n_windows)) * span, n - span)
        arrays = self.data.X_binned, self.gradients[TRAIN], self.hessians
        drawn = derivatives.draw_rows(
            *arrays, start, start + span, count, tuning.HESSIAN_BALANCE, rng.random()
        )
        return ProposalRows(*drawn, span / n)
