"""What ``n_hidden="auto"`` comes to for a table."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from elmx._data.row_source import RowSource


@dataclass(frozen=True)
class WidthRule:
    """Nodes in proportion to the root of the rows, or to the columns if that gives more.

    A layer with fewer nodes than columns sees only a projection of each row, and so cannot
    follow even a linear target.
    """

    per_root_of_rows: float
    per_column: int
    fewest: int
    most: int
    most_weights: float = math.inf

    def width(self, n_hidden: int | str, table: RowSource) -> int:
        """`n_hidden` if that is a number, or else the width for a scaled table."""
        if not isinstance(n_hidden, str):
            return int(n_hidden)
        return self.for_shape(table.totals.n_rows, varying_columns(table))

    def for_shape(self, n_rows: int, n_columns: int) -> int:
        for_rows = round(self.per_root_of_rows * math.sqrt(n_rows))
        wanted = max(for_rows, self.per_column * n_columns)
        allowed = min(self.most, self.most_weights / max(n_columns, 1))
        return int(max(self.fewest, min(wanted, allowed)))


def varying_columns(table: RowSource) -> int:
    """A constant column must not change a model, not even through its size."""
    assert table.rows.scaling is not None
    return int(np.count_nonzero(table.rows.scaling.factor))


ELM_WIDTH = WidthRule(per_root_of_rows=8, per_column=4, fewest=100, most=1000)
QEC_WIDTH = WidthRule(per_root_of_rows=4, per_column=4, fewest=50, most=1000)
# A search fits thousands of layers, and holds a population of them.
LEA_WIDTH = WidthRule(per_root_of_rows=2, per_column=2, fewest=50, most=200, most_weights=1e5)
