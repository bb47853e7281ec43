"""Draws random meshes, and finds their boxes that hold enough rows for a node."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from elmx._auto import tuning
from elmx._auto.data.duplicates import first_rows
from elmx._auto.members.learner import Pilot, TrainingSet
from elmx._kernels.auto.keys import KeyTable
from elmx._kernels.auto.meshes import MOST_CUTS, sides
from elmx._typing import Float32Array, Floats, Indices, Int32Array


class Mesh(NamedTuple):
    """Its cuts, the keys of its boxes that have a node, and each row's node, or −1."""

    features: Int32Array
    thresholds: Float32Array
    keys: NDArray[np.int64]
    nodes: Int32Array


def cut_chances(data: TrainingSet, pilot: Pilot) -> Floats:
    """For each binned feature. They are all 0 if none may be cut."""
    usage = pilot.usage[:, -1].astype(np.float64)
    may_be_cut = np.isin(np.arange(len(usage)), data.free_features())
    # Small boxes on a target encoding would find a row's own target, so the codes stand in.
    may_be_cut &= ~data.is_cross_fitted
    is_encoded = data.is_nominal & (data.n_cells > tuning.FEW_CATEGORIES + 1)
    usage[is_encoded] = usage[data.is_cross_fitted].sum() / max(is_encoded.sum(), 1)
    usage = (usage + tuning.CUT_USAGE_FLOOR * usage.max() + 1e-30) ** tuning.CUT_USAGE_POWER
    return usage * (may_be_cut | is_encoded)


class MeshMaker:
    """Rows that repeat count once, so that a node stands for `fewest_rows` different ones."""

    def __init__(self, data: TrainingSet, chances: Floats) -> None:
        self._data, self._chances = data, chances / chances.sum()
        self.distinct: Indices = first_rows(
            KeyTable().add(data.kinds[: data.fold.n_final].astype(np.int64))
        )
        self._n_bins = np.maximum(data.n_bins, data.n_cells)

    def _n_spare_cuts(self, ordered: NDArray[np.int64], mates: Indices) -> Indices:
        """How many of each mesh's last cuts must go, for the typical row to have its `mates`.

        Rows whose sorted keys lie that far apart share a box once the bits that differ are gone.
        """
        mates = mates.clip(max=ordered.shape[1] - 1)[:, None]
        shares = np.linspace(0, 1, tuning.BOX_SAMPLE_ROWS)
        firsts = (shares * (ordered.shape[1] - 1 - mates)).astype(np.intp)
        differences = np.take_along_axis(ordered, firsts, 1)
        differences ^= np.take_along_axis(ordered, firsts + mates, 1)
        return np.frexp(np.median(differences, axis=1))[1].astype(np.intp)

    def _thresholds(self, features: Int32Array, rng: np.random.Generator) -> Float32Array:
        """Between two random rows' bins, so that the cuts fall where the rows are."""
        rows = rng.integers(self._data.fold.n_final, size=(*features.shape, tuning.CUT_DRAWS))
        bins = self._data.X_binned[features[..., None], rows]
        differs = (bins != bins[..., :1]).argmax(axis=-1, keepdims=True)
        first, second = bins[..., 0], np.take_along_axis(bins, differs, -1)[..., 0]
        # Where the rows drawn are all equal, towards either end.
        ends = (self._n_bins[features] - 1) * (first < (self._n_bins[features] - 1) / 2)
        second = np.where(first == second, ends, second)
        return (first + rng.random(features.shape) * (second - first)).astype(np.float32)

    def draw(self, count: int, coarseness: float, rng: np.random.Generator) -> list[Mesh]:
        """The boxes hold `coarseness` times the usual number of rows."""
        data, shape = self._data, (count, MOST_CUTS)
        features = rng.choice(len(self._chances), shape, p=self._chances).astype(np.int32)
        thresholds = self._thresholds(features, rng)
        keys = sides(data.X_binned, features, thresholds) & (1 << MOST_CUTS) - 1
        ordered = keys.take(self.distinct, axis=1)
        ordered.sort()
        low, high = np.log(tuning.BOX_MATES)
        mates = coarseness * np.exp(rng.uniform(low, high, count))
        n_spare = self._n_spare_cuts(ordered, np.rint(mates).astype(np.intp))[:, None]
        is_spare = np.arange(MOST_CUTS) >= MOST_CUTS - n_spare
        features[is_spare], thresholds[is_spare] = -1, 0
        keys &= -1 << n_spare
        ordered &= -1 << n_spare

        reach, meshes = max(data.fewest_rows, 2) - 1, []
        is_full = ordered[:, reach:] == ordered[:, :-reach]
        for own in range(count):
            table = KeyTable()
            table.add(ordered[own, reach:][is_full[own]])
            meshes.append(Mesh(features[own], thresholds[own], table.keys(), table.find(keys[own])))
        return meshes
