"""Fits the weights of one term: a parent node in each cell of a few discrete features.

No row is in two cells, so the Hessian is diagonal, and a Newton step takes two sums for each cell.
The weights are shrunk towards their mean by their own spread, as the random effects of a mixed
model are. A cell that training never saw gets that mean.

Sums and weights have shape (outputs, cells).
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from elmx._auto import tuning
from elmx._auto.data.folds import FINAL, N_INNER_FOLDS, TRAIN
from elmx._auto.members.categories.member import CategoryMember, Crosses, Parents
from elmx._auto.members.learner import TrainingSet
from elmx._auto.members.newton import NewtonState
from elmx._kernels.auto.cells import add_cells, cell_sums
from elmx._kernels.auto.keys import KeyTable
from elmx._kernels.auto.steps import likeliest_penalty, shrunk_weights
from elmx._typing import Float32Array, Floats, Int32Array


@dataclass(frozen=True)
class Proposal:
    """Where `sign` is not 0, a monotone constraint gives the weights that sign."""

    features: tuple[int, ...]
    parent: Parents
    sign: int = 0

    @property
    def has_ramps(self) -> bool:
        return bool((self.parent.ramps.inputs >= 0).any())


class CellTerm:
    """`weights` has both fits', of shape (2, outputs, cells). Cell 0 has the rows of no cell."""

    def __init__(self, proposal: Proposal, data: TrainingSet) -> None:
        self.proposal, self._data, table = proposal, data, KeyTable()
        self._crosses = Crosses.of(proposal.features, data.n_cells)
        self._cells = table.add(self._crosses.keys(data.X_binned)[0]) + 1
        self._keys, self._n_cells = table.keys(), len(table.keys()) + 1
        (self._values,) = proposal.parent.values(data.X_binned)
        self._squares = np.square(self._values)
        self._longest_step = tuning.LONGEST_STEP / max(float(np.abs(self._values).max()), 1e-20)
        self.weights = np.zeros((2, len(data.y), self._n_cells), np.float32)
        self._penalty = 0.0
        # For each fit, the cells that have enough rows for a weight of their own.
        sizes = data.fold.n_train, data.fold.n_final
        counts = [np.bincount(self._cells[:n], minlength=self._n_cells) for n in sizes]
        self._is_own = np.array(counts) >= data.fewest_rows
        self._is_own[:, 0] = False

    def _sums(
        self, cells: Int32Array, n_cells: int, gradients: Float32Array, hessians: Float32Array
    ) -> tuple[Floats, Floats]:
        """Over the first rows, as many as there are `cells`."""
        rows = slice(len(cells))
        return (
            cell_sums(cells, n_cells, self._values[rows], gradients[:, rows]),
            cell_sums(cells, n_cells, self._squares[rows], hessians[:, rows]),
        )

    def _signed(self, weights: Floats) -> Floats:
        sign = self.proposal.sign
        return sign * np.maximum(sign * weights, 0) if sign else weights

    def _update_penalty(self, pulls: Floats, curvatures: Floats, noise: float) -> None:
        # The residuals lack the noise that these weights have fitted.
        departures = self.weights[TRAIN] - self.weights[TRAIN, :, :1]
        fitted = self._penalty * np.square(departures, dtype=np.float64).mean(axis=0).sum()
        noise += fitted / self._data.fold.n_train
        self._penalty = self._penalty or float(curvatures.mean()) + 1e-20
        self._penalty = likeliest_penalty(
            pulls, curvatures, self._is_own[TRAIN], self._penalty, noise, tuning.PENALTY_ROUNDS
        )

    def cross_validated_gain(self, state: NewtonState) -> float:
        """The fall in the training loss if each inner fold took a first step from the others.

        Those folds keep groups whole, so a term that only names them gains nothing.
        """
        fold, n_cells = self._data.fold, self._n_cells
        cells = (fold.inner * n_cells + self._cells[: fold.n_train]).astype(np.int32)
        derivatives = state.gradients[TRAIN], state.hessians
        sums = self._sums(cells, N_INNER_FOLDS * n_cells, *derivatives)
        gradients, curvatures = (part.reshape(len(part), N_INNER_FOLDS, n_cells) for part in sums)
        all_pulls, all_curvatures = -gradients.sum(axis=1), curvatures.sum(axis=1)
        self._update_penalty(all_pulls, all_curvatures, state.dispersion())
        if not self.proposal.sign:
            # What the mean alone would gain is the ramps' to take.
            shrunk = shrunk_weights(all_pulls, all_curvatures, self._is_own[TRAIN], self._penalty)
            gradients = gradients + curvatures * shrunk[:, None, :1]
        other_pulls = gradients - gradients.sum(axis=1, keepdims=True)
        other_curvatures = all_curvatures[:, None] - curvatures
        departures = other_pulls / (other_curvatures + self._penalty) * self._is_own[TRAIN]
        steps = self._bounded(self._signed(departures))
        return -float((steps * (gradients + 0.5 * curvatures * steps)).sum())

    def _bounded(self, steps: Floats) -> Floats:
        if self._data.loss.link.is_identity:
            return steps
        return steps.clip(-self._longest_step, self._longest_step)

    def step(self, state: NewtonState) -> float:
        """Move both fits' weights towards their optimum. Returns the training fit's gain."""
        fold, hessians = self._data.fold, state.hessians
        steps, gain = np.empty_like(self.weights), 0.0
        for fit, n_rows in ((TRAIN, fold.n_train), (FINAL, fold.n_final)):
            cells, weights = self._cells[:n_rows], self.weights[fit]
            gradients, curvatures = self._sums(cells, self._n_cells, state.gradients[fit], hessians)
            # The penalty applies to the whole weights, so solve for those from zero.
            pulls = curvatures * weights - gradients
            if fit == TRAIN:
                self._update_penalty(pulls, curvatures, state.dispersion())
            solved = shrunk_weights(pulls, curvatures, self._is_own[fit], self._penalty)
            step = self._bounded(self._signed(solved) - weights)
            if fit == TRAIN:
                penalised = self._penalty * np.square(step - step[:, :1]).sum()
                gain = 0.5 * float((np.square(step) * curvatures).sum() + penalised)
            steps[fit] = tuning.CATEGORY_RATE * step
            add_cells(self._cells, self._values, steps[fit], state.scores[fit])
        # A new array, since the best size so far may hold the old one.
        self.weights = self.weights + steps
        state.refresh()
        return gain

    def member(self, weights: Float32Array) -> CategoryMember:
        """With the final fit's part of these weights."""
        mean = weights[FINAL, :, :1].T
        departures = weights[FINAL, :, 1:].T - mean
        kept, parent = departures.any(axis=1), self.proposal.parent
        # The mean is a first term, with one cell.
        crosses = Crosses.of_all_rows(self.proposal.features[0]) + self._crosses
        keys, coef = np.append(0, 1 + self._keys[kept]), np.vstack([mean, departures[kept]])
        return CategoryMember(crosses, parent + parent, keys, np.ascontiguousarray(coef))
