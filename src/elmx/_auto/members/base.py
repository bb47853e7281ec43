"""What every fitted member can do.

A member is one hidden layer with its output weights. It reads `X_binned`, of shape (binned
features, rows), and gives scores of shape (outputs, rows).

For Shapley values, a player is a column of the user's table, and `owners` has the player of each
binned feature, or −1 for a feature that has several.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import ClassVar, Self

import numpy as np

from elmx._auto.explain.permutations import Permutations
from elmx._typing import Float32Array, Floats, Indices, Int32Array
from elmx._utils.fitted_state import DropsCaches

# Up to this many rows, taking them one by one is quicker than filling out a tile of rows.
FEW_ROWS = 8


class Member(DropsCaches):
    """A subclass is a frozen dataclass of plain arrays. It must give the first four methods."""

    position: ClassVar[int] = 0
    """Scores are added in this order, so their rounding does not depend on the pool's."""

    def __len__(self) -> int:
        """The number of nodes."""
        raise NotImplementedError

    def scores(self, X_binned: Float32Array) -> Floats:
        """A row's scores must not depend on the rows around it."""
        raise NotImplementedError

    def features_read(self) -> Indices:
        """The binned features on which the scores depend, in any order."""
        raise NotImplementedError

    def scaled(self, weight: float) -> Self:
        """A member whose scores are `weight` times this one's."""
        raise NotImplementedError

    @classmethod
    def merge(cls, weighted: Sequence[tuple[Self, float]]) -> Sequence[Member]:
        """Members whose scores add up to the weighted sum of these. The fewer, the quicker."""
        return [member.scaled(weight) for member, weight in weighted]

    def split_closed_form(self, owners: Int32Array) -> tuple[list[Member], list[Member]]:
        """Members that add up to this one: those whose terms have `values`, and the others."""
        return [], [self]

    def shapley_terms(
        self, owners: Int32Array, background: Float32Array, n_players: int
    ) -> Sequence[ShapleyTerm]:
        """Terms that add up to the scores. `background` is binned."""
        return [_MixedRowsTerm(self, owners, background)]

    def training_data(self) -> dict[str, int]:
        """What it holds of the training table, as `AutoModel.training_data` counts it."""
        return {}


class ShapleyTerm:
    """Some of a member's scores, as players pass from a background row to an explained one."""

    def read(self, X_binned: Float32Array) -> np.ndarray:
        """The explained rows, in the form that the other methods take."""
        return X_binned

    def values(self, rows: np.ndarray, shares: Floats) -> Floats:
        """The Shapley values in closed form, if there is one: (outputs, players, rows).

        `shares` weigh the background's rows.
        """
        raise NotImplementedError

    def changes(self, rows: np.ndarray, permutations: Permutations) -> Floats:
        """What each step adds, of shape (outputs, permutations, players + 1, rows).

        The step of a permutation's first player has the index 1.
        """
        raise NotImplementedError


class _MixedRowsTerm(ShapleyTerm):
    """Serves any member, by scoring a mixed row after each step of a player that it reads."""

    def __init__(self, member: Member, owners: Int32Array, background: Float32Array) -> None:
        self._member, self._features = member, np.unique(member.features_read())
        self._owners, self._background = owners[self._features], background[self._features]

    def changes(self, rows: np.ndarray, permutations: Permutations) -> Floats:
        ranks = permutations.ranks
        steps = np.sort(ranks[:, np.unique(self._owners)], axis=1) + 1
        # Mixed row j of a permutation has the explained row's first `cuts[j]` players.
        cuts = np.pad(steps, [(0, 0), (1, 0)])
        is_own = ranks[:, self._owners].T[:, :, None] < cuts
        own = rows[self._features][:, None, None, :]
        theirs = self._background[:, permutations.donors, None, None]
        mixed = np.zeros((len(rows), *cuts.shape, rows.shape[1]), np.float32)
        mixed[self._features] = np.where(is_own[..., None], own, theirs)
        scores = self._member.scores(mixed.reshape(len(rows), -1)).reshape(-1, *mixed.shape[1:])
        changes = np.zeros((len(scores), len(ranks), ranks.shape[1] + 1, rows.shape[1]))
        changes[:, np.arange(len(ranks))[:, None], steps] = np.diff(scores, axis=2)
        return changes


def split_nodes(
    is_chosen: np.ndarray, coef: Floats, of_nodes: Callable[[Indices, Floats], Member]
) -> tuple[list[Member], list[Member]]:
    """A member of the chosen nodes and one of the others, each in a list that may be empty.

    `coef` is led by the intercept, which goes with the first node.
    """

    def part(is_kept: np.ndarray) -> list[Member]:
        kept = np.flatnonzero(is_kept)
        if not len(kept):
            return []
        intercept = coef[0] if is_kept[0] else np.zeros_like(coef[0])
        return [of_nodes(kept, np.vstack([intercept, coef[1 + kept]]))]

    return part(is_chosen), part(~is_chosen)


def merged(weighted: Sequence[tuple[Member, float]]) -> tuple[Member, ...]:
    """The fewest members whose scores add up to the weighted sum of these, from one fold."""
    # One member can stand in several candidates.
    totals: dict[int, tuple[Member, float]] = {}
    for member, weight in weighted:
        _, earlier = totals.get(id(member), (member, 0))
        totals[id(member)] = member, earlier + weight
    by_kind: dict[type[Member], list[tuple[Member, float]]] = {}
    for member, weight in sorted(totals.values(), key=lambda pair: pair[0].position):
        by_kind.setdefault(type(member), []).append((member, weight))
    return tuple(member for kind, own in by_kind.items() for member in kind.merge(own))
