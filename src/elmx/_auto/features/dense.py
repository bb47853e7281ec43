"""From `Columns` to dense features, which are then binned for the members."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from elmx._auto.data.columns import Columns, ColumnSources
from elmx._auto.features.blocks import Block
from elmx._typing import Floats, Indices


@dataclass(frozen=True)
class DenseFeatures:
    """Each number, with `fills` in place of a blank, and then each block's features."""

    fills: Floats
    blocks: tuple[Block, ...]

    def __len__(self) -> int:
        return len(self.fills) + sum(map(len, self.blocks))

    def transform(self, columns: Columns, known: Mapping[int, np.ndarray] | None = None) -> Floats:
        """Of shape (features, rows). `known` stands in for some blocks, by their positions."""
        numbers = np.where(np.isnan(columns.numbers), self.fills[:, None], columns.numbers)
        parts = [numbers]
        for position, block in enumerate(self.blocks):
            if known and position in known:
                parts.append(known[position])
            else:
                parts.append(block.values(columns, numbers))
        return np.concatenate(parts)

    def sources(self, sources: ColumnSources) -> Indices:
        """Each feature's column in the user's table, and −1 for one that has several."""
        return np.concatenate([sources.numbers, *(block.sources(sources) for block in self.blocks)])

    def positions(self, blocks: Iterable[int]) -> Indices:
        """Where the features of these blocks lie among all the features."""
        starts = np.cumsum([len(self.fills), *map(len, self.blocks)])
        own = (np.arange(starts[block], starts[block + 1]) for block in blocks)
        return np.concatenate([starts[:0], *own])

    def positions_of(self, kind: type[Block]) -> Indices:
        return self.positions(i for i, block in enumerate(self.blocks) if isinstance(block, kind))

    def texts_behind(self, features: Indices) -> set[int]:
        """The columns of words on which any of these features depends."""
        return {
            text
            for position, block in enumerate(self.blocks)
            if np.isin(self.positions([position]), features).any()
            for text in block.texts()
        }
