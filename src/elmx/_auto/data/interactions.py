"""Which of the user's columns may meet in one node."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from elmx._typing import Indices


@dataclass(frozen=True)
class Interactions:
    """A node reads at most `most` columns, all from one of the `groups`: (groups, columns).

    In a fold, `owners` has the column of each binned feature.
    """

    groups: NDArray[np.bool_]
    most: int
    owners: Indices | None = None

    @property
    def is_additive(self) -> bool:
        return self.most == 1 or bool((self.groups.sum(axis=1) <= 1).all())

    def for_features(self, owners: Indices) -> Interactions:
        return replace(self, owners=owners)

    def allow(self, features: Collection[int] | np.ndarray) -> bool:
        assert self.owners is not None
        columns = np.unique(self.owners[np.array(features, np.intp)])
        return len(columns) <= self.most and bool(self.groups[:, columns].all(axis=1).any())
