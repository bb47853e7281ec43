"""Looks, on a sample of the rows, for cells in which the gradients agree."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from elmx._auto import tuning
from elmx._auto.members.categories.member import MOST_CELLS, Parents
from elmx._auto.members.categories.terms import Proposal
from elmx._auto.members.feature_map import FeatureMap
from elmx._auto.members.learner import TrainingSet
from elmx._auto.members.newton import ProposalRows
from elmx._auto.members.ramps.nodes import constant_nodes, weight_signs
from elmx._kernels.auto.cells import MOST_CROSSED, N_LANES, forecast_sums
from elmx._kernels.auto.inputs import RampNodes
from elmx._typing import Float32Array, Floats, Indices

Cross = tuple[int, ...]


class Found(NamedTuple):
    """`gain` is a rough figure for all the training rows."""

    gain: float
    proposal: Proposal


def _drawn(merits: Floats, count: int, rng: np.random.Generator) -> Indices:
    """Up to `count` different positions, by their merits."""
    waits = rng.exponential(size=len(merits)) / merits
    return np.argsort(waits, kind="stable")[:count]


class Searcher:
    """One fold's search. It never uses the features `left_out`.

    `always` has parents that every search tries.
    """

    def __init__(
        self,
        data: TrainingSet,
        rng: np.random.Generator,
        left_out: Sequence[int],
        always: RampNodes,
    ) -> None:
        self._data, self._rng, self._always = data, rng, always
        self.discrete = np.setdiff1d(np.flatnonzero(data.n_cells), [*left_out, *data.time_steps])
        # Ramps need the most help with true categories, and with many of them.
        kinds = np.where(data.is_nominal[self.discrete], tuning.NOMINAL_MERIT, 1)
        self._merits = kinds * np.log(data.n_cells[self.discrete])
        # Within a cell, a cross-fitted feature varies only by leaving out a row's own target. A
        # weight on it for each cell would read that target.
        is_smooth = (data.n_bins > 1) & ~data.is_cross_fitted
        self._smooth = np.setdiff1d(np.flatnonzero(is_smooth), left_out).astype(np.int32)

    def draw_features(self, count: int) -> list[int]:
        return sorted(self.discrete[_drawn(self._merits, count, self._rng)].tolist())

    def _one_output(self, rows: ProposalRows) -> tuple[Float32Array, Float32Array]:
        """The derivatives along a random mix of the outputs, in which any one's effect shows."""
        if len(rows.gradients) == 1:
            return rows.gradients[0], rows.hessians[0]
        mix = self._rng.normal(size=len(rows.gradients)).astype(np.float32)
        hessians = np.broadcast_to(rows.hessians, rows.gradients.shape)
        return mix @ rows.gradients, np.square(mix) @ hessians

    def _gains(
        self, rows: ProposalRows, crosses: list[Cross], gradients: np.ndarray, hessians: np.ndarray
    ) -> Floats:
        """Of shape (crosses, lanes), for derivatives of (lanes, rows). 0 without clear evidence."""
        features = np.full((len(crosses), MOST_CROSSED), -1, np.int32)
        for own, cross in zip(features, crosses, strict=True):
            own[: len(cross)] = cross
        # What one weight for all the cells would gain is the ramps' to take.
        overall = gradients.sum(axis=1) / (hessians.sum(axis=1) + 1e-30)
        terms = np.stack([gradients - overall[:, None] * hessians, hessians]).transpose(2, 0, 1)
        priors = tuning.SEARCH_PRIOR_ROWS * hessians.mean(axis=1) + np.float32(1e-20)
        products, variances, curvatures = forecast_sums(
            rows.X_binned, self._data.n_cells, features, np.ascontiguousarray(terms), priors
        )
        is_clear = products > tuning.CATEGORY_EVIDENCE * np.sqrt(variances)
        return np.where(is_clear, products**2 / (2 * curvatures + 1e-300) / rows.share, 0)

    def _level_gains(
        self, rows: ProposalRows, crosses: list[Cross], gradient: np.ndarray, hessian: np.ndarray
    ) -> dict[Cross, float]:
        gains = self._gains(rows, crosses, gradient[None], hessian[None])
        return dict(zip(crosses, gains[:, 0].tolist(), strict=True))

    def _parents(self, ramps: RampNodes, strengths: Floats) -> Parents:
        """`N_LANES` of them: curves along features that the ramps use, and strong ramp products."""
        data, rng = self._data, self._rng
        is_used = ramps.inputs >= 0
        by_slot = np.broadcast_to(strengths[:, None], is_used.shape)[is_used]
        usage = np.bincount(ramps.inputs[is_used], by_slot, len(data.n_bins))[self._smooth]
        merits = usage + usage.sum() / max(len(usage), 1) + 1e-30
        if not len(ramps):
            # A constrained slope must be found now, before ramps give every category one.
            merits[data.signs[self._smooth] != 0] = 1
        features = self._smooth[_drawn(merits, tuning.CURVE_PARENTS, rng)]
        curves = Parents.of_ramps(constant_nodes(len(features)))
        curves = replace(curves, curves=FeatureMap(features, data.scalings.robust[features]))
        n_products = N_LANES - len(features) - len(self._always)
        products = ramps[_drawn(strengths + 1e-30, n_products, rng)]
        products.inputs[data.is_cross_fitted[products.inputs]] = -1
        padding = constant_nodes(n_products - len(products))
        return curves + Parents.of_ramps(self._always + products + padding)

    def _signs(self, parents: Parents) -> np.ndarray:
        signs, has_curve = self._data.signs, np.ptp(parents.curves.levels, axis=1) > 0
        on_curves = np.where(has_curve, signs[parents.curves.columns], 0)
        return weight_signs(parents.ramps, signs) + on_curves

    def _slopes(
        self, rows: ProposalRows, crosses: list[Cross], parents: Parents, *derivatives: Float32Array
    ) -> list[Found]:
        """For each cross, the parent whose weight differs most between its cells."""
        gradient, hessian = derivatives
        values = parents.values(rows.X_binned)
        # Once centred, a parent leaves each cell's level to the term without one.
        centres = values @ hessian / (hessian.sum() + np.float32(1e-30))
        values -= centres[:, None]
        values[np.ptp(values, axis=1) == 0] = 0
        parents, signs = replace(parents, centres=centres), self._signs(parents)
        gains = self._gains(rows, crosses, values * gradient, np.square(values) * hessian)
        return [
            Found(own[lane], Proposal(cross, parents[lane : lane + 1], int(signs[lane])))
            for cross, own, lane in zip(crosses, gains, gains.argmax(axis=1), strict=True)
            if own[lane]
        ]

    def _combinations(self, useful: list[Cross]) -> list[Cross]:
        """Pairs of features, and each useful pair with a third. Of many, only a sample."""
        features, n_cells = self.draw_features(tuning.PAIRED_FEATURES), self._data.n_cells.tolist()
        pairs = [cross for cross in useful if len(cross) == 2]
        triples = {tuple(sorted({*pair, third})) for pair in pairs for third in features}
        crosses = sorted({*combinations(features, 2), *triples})
        return [own for own in crosses if math.prod(n_cells[j] for j in own) <= MOST_CELLS]

    def propose(
        self, rows: ProposalRows, ramps: RampNodes, strengths: Floats, useful: list[Cross]
    ) -> list[list[Found]]:
        """Levels, combinations and slopes, in three lists. `useful` combinations are built on."""
        gradient, hessian = self._one_output(rows)
        useful = useful[-tuning.EXTENDED_CROSSES :]
        singles: list[Cross] = [(feature,) for feature in self.discrete.tolist()]
        gains = self._level_gains(rows, singles, gradient, hessian)
        # The combinations and the slopes are many, so they take fewer rows.
        n_rows = min(len(gradient), tuning.SEARCH_ROWS)
        gradient, hessian = gradient[:n_rows], hessian[:n_rows]
        share = rows.share * n_rows / rows.X_binned.shape[1]
        rows = rows._replace(X_binned=rows.X_binned[:, :n_rows], share=share)
        gains |= self._level_gains(rows, self._combinations(useful), gradient, hessian)
        constant = Parents.of_ramps(constant_nodes(1))
        levels, combined = [], []
        for cross in (cross for cross in gains if gains[cross]):
            if len(cross) == 1:
                levels.append(Found(gains[cross], Proposal(cross, constant)))
            else:
                # Only what its parts leave counts for a combination.
                parts = sum(gains.get(part, 0) for part in combinations(cross, len(cross) - 1))
                combined.append(Found(gains[cross] - parts, Proposal(cross, constant)))
        sloped = [(feature,) for feature in self.draw_features(tuning.SLOPED_FEATURES)] + useful
        slopes = self._slopes(rows, sloped, self._parents(ramps, strengths), gradient, hessian)
        return [levels, combined, slopes]
