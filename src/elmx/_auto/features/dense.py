"""From `Columns` to dense features, which are then binned for the members."""

from __future__ import annotations

from collections.abc import Mapping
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

    def texts_behind(self, features: Indices) -> set[int]:
        """The columns of words on which any of these features depends."""
        texts: set[int] = set()
        start = len(self.fills)
        for block in self.blocks:
            if ((start <= features) & (features < start + len(block))).any():
                texts |= block.texts()
            start += len(block)
        return texts
