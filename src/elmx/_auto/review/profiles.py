"""What the scores do as one column changes and the others stay as they are.

Scores are on the link's scale, in the target's own units, and have the outputs first.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from elmx._auto import tuning
from elmx._auto.data.columns import Columns, ColumnSources, mixed_rows
from elmx._auto.ensemble import Ensemble
from elmx._auto.explain.background import Background
from elmx._typing import Floats, Int32Array
from elmx._utils.parallel import even_slices

_PIECE_ROWS = 4096


@dataclass(frozen=True)
class Profiles:
    """For an additive model, a column's profile is its term, and one background row is enough."""

    ensemble: Ensemble
    sources: ColumnSources
    background: Background
    is_additive: bool

    def intercept(self) -> Floats:
        """The mean score on the background."""
        return self.ensemble.link_scores(self.background.rows) @ self.background.shares

    def _mean_scores(self, cells: Columns, column: int) -> Floats:
        """For each row of `cells`, of the background with that row's cell in this column."""
        shares = np.ones(1) if self.is_additive else self.background.shares
        joined = self.background.rows.followed_by(cells)
        donors, bases = np.divmod(np.arange(len(cells) * len(shares)), len(shares))
        donors += len(self.background)

        def scores(part: slice) -> Floats:
            swapped = np.full(part.stop - part.start, column)
            mixed = mixed_rows(joined, self.sources, bases[part], donors[part], swapped)
            return self.ensemble.link_scores(mixed)

        by_pair = np.hstack([scores(part) for part in even_slices(len(bases), _PIECE_ROWS)])
        return by_pair.reshape(len(by_pair), len(cells), -1) @ shares

    def of_cells(self, cells: Columns, column: int) -> Floats:
        """Of shape (outputs, rows). Its mean on the background is 0."""
        n = len(self.background)
        scores = self._mean_scores(self.background.rows.followed_by(cells), column)
        return scores[:, n:] - scores[:, :n] @ self.background.shares[:, None]

    def knots(self, column: int) -> Floats:
        """The values of a number between which its profile is nearly straight, within its range."""
        (number,) = np.flatnonzero(self.sources.numbers == column)
        found = [self.background.rows.numbers[number]]
        for fold in self.ensemble.folds:
            grid = fold.grid
            own = grid.knots_by_feature()
            found += [
                own[j] for j in np.flatnonzero((grid.columns == number) & (grid.n_knots > 1))[:1]
            ]
        values = np.unique(np.concatenate(found[1:] or found))
        values = values[~np.isnan(values)]
        return values if self.is_additive else values[:: len(values) // tuning.PROFILE_POINTS + 1]

    def of_values(self, column: int, numbers: Floats | None, codes: Int32Array | None) -> Floats:
        """`of_cells` for these numbers or codes of the column. An ordered category has both."""
        count = max(len(own) for own in (numbers, codes) if own is not None)
        cells = self.background.rows[np.zeros(count, np.intp)]
        is_number, is_code = self.sources.numbers == column, self.sources.codes == column
        if numbers is not None:
            cells = replace(cells, numbers=np.where(is_number[:, None], numbers, cells.numbers))
        if codes is not None:
            cells = replace(cells, codes=np.where(is_code[:, None], codes, cells.codes))
        return self.of_cells(cells, column)
