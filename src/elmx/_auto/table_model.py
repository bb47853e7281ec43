"""An ensemble with the table that it reads, as export takes it."""

from __future__ import annotations

from dataclasses import dataclass

from elmx._auto.columns import ColumnSources
from elmx._auto.ensemble import Ensemble
from elmx.preprocessing._column_encoders import EncodedColumns


@dataclass(frozen=True)
class TableModel:
    """A model of a sparse matrix has no `table`."""

    ensemble: Ensemble
    sources: ColumnSources
    table: EncodedColumns | None
    n_columns: int
