"""Orders in which the columns of a background row are replaced by those of the explained row."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from elmx._auto import tuning
from elmx._typing import Indices, Int32Array


@dataclass(frozen=True)
class Permutations:
    """Permutation p starts at background row ``donors[p]``, and takes players in ``orders[p]``."""

    donors: Indices
    orders: Int32Array

    def __len__(self) -> int:
        return len(self.donors)

    def __getitem__(self, which: slice) -> Permutations:
        return Permutations(self.donors[which], self.orders[which])

    @cached_property
    def ranks(self) -> Int32Array:
        """Each player's position in each permutation."""
        ranks = np.empty_like(self.orders)
        np.put_along_axis(ranks, self.orders, np.arange(ranks.shape[1], dtype=np.int32), axis=1)
        return ranks


def draw_permutations(n_players: int, n_background: int, n_outputs: int = 1) -> Permutations:
    """Antithetic pairs, equally many for each background row, and the same on every call.

    An order and its reverse share out an interaction of two columns exactly. Sobol points, Latin
    squares and orthogonal directions lowered the error little or not at all.
    """
    budget = tuning.EXPLANATION_BUDGET * min(math.sqrt(tuning.FEW_OUTPUTS / n_outputs), 1)
    n_pairs = max(tuning.FEWEST_PERMUTATION_PAIRS, budget / (2 * n_players))
    donors = np.arange(n_background).repeat(math.ceil(n_pairs / n_background))
    orders = np.tile(np.arange(n_players, dtype=np.int32), (len(donors), 1))
    orders = np.random.default_rng(0).permuted(orders, axis=1)
    paired = np.stack([orders, orders[:, ::-1]], axis=1).reshape(-1, n_players)
    return Permutations(donors.repeat(2), paired)
