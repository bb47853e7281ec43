"""Order statistics that give no row's own value away."""

from __future__ import annotations

import numpy as np

from elmx._typing import Floats, Indices


def block_starts(n: int, size: int) -> Indices:
    """Cuts `n` values into blocks of at least `size`, or into one if they are too few."""
    n_blocks = max(n // size, 1)
    return np.arange(n_blocks) * n // n_blocks


def is_common(ordered: Floats, size: int) -> np.ndarray:
    """Which of the sorted values, of shape (lines, values), occur at least `size` times."""
    found, n_runs = np.zeros(ordered.shape, bool), ordered.shape[1] - size + 1
    if n_runs > 0:
        starts_run = ordered[:, :n_runs] == ordered[:, size - 1 :]
        for shift in range(size):
            found[:, shift : shift + n_runs] |= starts_run
    return found


def pooled_values(ordered: Floats, size: int) -> Floats:
    """A rare value becomes the mean of a block of `size` neighbours. The lines stay sorted."""
    if size == 1:
        return ordered
    common, pooled = is_common(ordered, size), ordered.copy()
    has_rare = ~common.all(axis=1)
    ordered, starts = ordered[has_rare], block_starts(ordered.shape[1], size)
    counts = np.diff(starts, append=ordered.shape[1])
    # Dividing first keeps the sums finite.
    means = np.add.reduceat(ordered / counts.repeat(counts), starts, axis=1)
    ordered = np.where(common[has_rare], ordered, means.repeat(counts, axis=1))
    ordered.sort(kind="stable")
    pooled[has_rare] = ordered
    return pooled
