"""Random binning (Rahimi and Recht, 2007), which corrects the first ramps a mesh at a time.

No row is in two boxes of a mesh, so its ridge solve is diagonal, and linear in the rows. No cut is
chosen by the targets, so the first fold's meshes serve all the folds, side by side.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from elmx._auto import tuning
from elmx._auto.data.folds import FINAL, TRAIN
from elmx._auto.efforts import Effort
from elmx._auto.features.sparse_nodes import half_precision
from elmx._auto.members.boxes.member import BoxMember
from elmx._auto.members.boxes.meshes import Mesh, MeshMaker, cut_chances
from elmx._auto.members.learner import Fit, Pilot, TrainingSet, child_rngs
from elmx._auto.members.newton import working_response
from elmx._kernels.auto.meshes import MOST_CUTS, N_LANES, ridge_step
from elmx._typing import Float32Array
from elmx._utils.parallel import Workers, even_slices

# A task draws meshes for about this many rows in all.
_TASK_ENTRIES = 1 << 15


class _Growth:
    """The final fit and each fold's training fit, with the rows in the first fold's order.

    Each has a lane of the kernel, the final fit first. The lanes come in groups of `N_LANES`.
    """

    def __init__(self, folds: list[TrainingSet], pilots: list[Pilot], alpha: float) -> None:
        self._folds, self._pilots, self._alpha = folds, pilots, alpha
        (n_outputs, n), n_groups = folds[0].y.shape, len(folds) // N_LANES + 1
        self._weights = np.zeros((n_groups, n, N_LANES), np.float32)
        self._residuals = np.zeros((n_groups, n, n_outputs, N_LANES), np.float32)
        places = np.empty(n, np.intp)
        places[folds[0].fold.rows] = np.arange(n)
        final_weights, final_residuals = self._lane(0)
        self._held_out = []
        for index, (data, pilot) in enumerate(zip(folds, pilots, strict=True)):
            rows, train = places[data.fold.rows], slice(data.fold.n_train)
            steps, weights = working_response(data, pilot.scores)
            weights /= weights[train].mean()
            own_weights, own_residuals = self._lane(index + 1)
            own_weights[rows[train]] = weights[train]
            own_residuals[rows[train]] = steps[TRAIN, :, train].T
            final_weights[rows] += weights / len(folds)
            final_residuals[rows] += (steps[FINAL] * weights).T / len(folds)
            self._held_out.append(rows[data.fold.held_out])
        final_residuals /= final_weights[:, None]
        final_weights[folds[0].fold.n_final :] = 0
        self._meshes: list[tuple[np.ndarray, ...]] = []
        self.n_nodes = 0

    def __len__(self) -> int:
        return len(self._meshes)

    def _lane(self, index: int) -> tuple[Float32Array, Float32Array]:
        group, lane = divmod(index, N_LANES)
        return self._weights[group, :, lane], self._residuals[group, :, :, lane]

    def add(self, mesh: Mesh) -> None:
        fewest = max(self._folds[0].fewest_rows, 2)
        coefs = [
            ridge_step(mesh.nodes, len(mesh.keys), weights, residuals, self._alpha, fewest)
            for weights, residuals in zip(self._weights, self._residuals, strict=True)
        ]
        keys, coef = mesh.keys + (len(self) << MOST_CUTS), coefs[0][:, :, 0].copy()
        self._meshes.append((mesh.features[None], mesh.thresholds[None], keys, coef))
        self.n_nodes += len(keys)

    def _corrections(self) -> list[Float32Array]:
        """For each fold's held-out rows, whose residuals began at 0."""
        return [-self._lane(index)[1][rows].T for index, rows in enumerate(self._held_out, 1)]

    def gain(self) -> float:
        """The share of the ramps' held-out loss that the best multiple of the boxes would gain."""
        slope = curvature = loss = 0.0
        for data, pilot, change in zip(self._folds, self._pilots, self._corrections(), strict=True):
            rows = data.fold.held_out
            scores, weights = pilot.scores[TRAIN][:, rows], data.weights[rows]
            gradients, hessians = data.derivatives(pilot.scores[TRAIN], rows)
            slope -= float((gradients * change).sum(dtype=np.float64))
            curvature += float((hessians * np.square(change)).sum(dtype=np.float64))
            loss += data.loss.capped_total(data.loss.value(data.y[:, rows], scores) * weights)
        return max(slope, 0) ** 2 / (2 * curvature * loss + 1e-300)

    def fits(self) -> list[Fit]:
        """The first fold's holds the member, with the weight of them all."""
        features, thresholds, keys, coef = map(np.concatenate, zip(*self._meshes, strict=True))
        member = BoxMember(features, thresholds, keys, half_precision(coef), len(self._folds))
        first, *others = self._corrections()
        return [Fit((member,), first, True), *(Fit((), own, True) for own in others)]


@dataclass
class BoxLearner:
    folds: list[TrainingSet]
    effort: Effort
    rng: np.random.Generator

    def _n_affordable(self, maker: MeshMaker) -> float:
        """The meshes that the effort's weights are likely to be enough for."""
        n_nodes = len(maker.distinct) / sum(tuning.BOX_MATES)
        return self.effort.most_box_weights / (n_nodes * len(self.folds[0].y))

    def _add(self, count: int, maker: MeshMaker, growth: _Growth, workers: Workers) -> None:
        parts = even_slices(count, _TASK_ENTRIES // len(self.folds[0].weights))
        coarseness = max(tuning.AFFORDED_MESHES / self._n_affordable(maker), 1)

        def draw(task: tuple[slice, np.random.Generator]) -> list[Mesh]:
            workers.check_time()
            part, rng = task
            return maker.draw(part.stop - part.start, coarseness, rng)

        tasks = list(zip(parts, child_rngs(self.rng, len(parts)), strict=True))
        for meshes in workers.map(draw, tasks):
            for mesh in meshes:
                growth.add(mesh)

    def fit(self, pilots: list[Pilot], workers: Workers) -> list[Fit] | None:
        data, most = self.folds[0], self.effort.most_meshes
        most_weights = self.effort.most_box_weights
        chances = cut_chances(data, pilots[0])
        if not chances.any():
            return None
        maker = MeshMaker(data, chances)
        n_planned = min(most, max(self._n_affordable(maker), tuning.FEWEST_PLANNED_MESHES))
        growth = _Growth(self.folds, pilots, tuning.BOX_ALPHA * math.sqrt(n_planned / 100))
        count = min(tuning.FIRST_BOX_ENTRIES, most_weights // len(data.y))
        count = max(count // len(data.weights), tuning.FEWEST_MESHES)
        gain = 0.0
        while (count := min(count, most - len(growth))) > 0:
            self._add(count, maker, growth, workers)
            before, gain = gain, growth.gain()
            if not growth.n_nodes or gain <= tuning.BOX_GAIN_TOLS * self.effort.tol:
                return None
            if gain - before < tuning.BOX_GROWTH * gain:
                break
            affordable = len(growth) * most_weights // (growth.n_nodes * len(data.y))
            count = min(len(growth), affordable - len(growth))
        return growth.fits()
