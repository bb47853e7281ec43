"""All that a fit is given."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from elmx._auto.data.columns import ColumnRoles, Columns, ColumnSources
from elmx._auto.data.folds import Structure
from elmx._auto.losses import Loss
from elmx._typing import Floats, Indices


@dataclass(frozen=True)
class Problem:
    """`y` has shape (outputs, rows), as `loss` takes it, but in the target's own units.

    The user's table has `n_columns` columns. `weights` include the `class_weights`, if any.
    Nothing that the model stores may rest on fewer than `fewest_rows` rows.
    """

    columns: Columns
    sources: ColumnSources
    roles: ColumnRoles
    n_columns: int
    y: np.ndarray
    weights: Floats
    structure: Structure
    loss: Loss
    class_weights: Floats | None = None
    fewest_rows: int = 1

    def __getitem__(self, rows: Indices) -> Problem:
        return replace(
            self,
            columns=self.columns[rows],
            y=self.y.take(rows, axis=1),
            weights=self.weights[rows],
            structure=self.structure[rows],
        )

    def with_validation(self, columns: Columns, y: np.ndarray, weights: Floats) -> Problem:
        """With these rows at the end, to be held out."""
        return replace(
            self,
            columns=self.columns.followed_by(columns),
            y=np.hstack([self.y, y]),
            weights=np.append(self.weights, weights),
            structure=self.structure.with_validation(len(weights)),
        )

    def _class_factors(self) -> Floats:
        assert self.class_weights is not None
        return np.where(self.class_weights > 0, self.class_weights, 1)

    def sample_weights(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The user's weights of some rows, up to a factor, from those that they are fitted by."""
        if self.class_weights is None:
            return weights
        classes = y[0].astype(np.intp) if len(self.class_weights) == 2 else y.argmax(axis=0)
        return weights / self._class_factors()[classes]

    def unweighted_baseline(self, scores: np.ndarray) -> np.ndarray:
        """The best constant scores without the class weights, from those with them."""
        if self.class_weights is None:
            return scores
        shifts = np.log(self._class_factors())
        if len(shifts) == 2:
            shifts = np.diff(shifts)
        return scores - shifts[:, None]
