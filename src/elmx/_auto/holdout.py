"""The training rows as the members see them, and their division into folds."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from elmx._typing import Float32Array, Floats, Indices

_HELD_OUT_SHARE = 0.2
_MOST_HELD_OUT = 10_000
_FEWEST_MERGED_ROWS = 5
_UPSAMPLED_DISTINCT_SHARES = (0.25, 0.8)


@dataclass(frozen=True)
class TrainingSet:
    """Shuffled rows. The last `n_held_out` must not influence the shape of a hidden layer.

    Output weights are fitted on all the rows, so the leave-one-out predictions for the held-out
    ones are honest. For the others they flatter a layer that was shaped to suit them.
    """

    X_binned: Float32Array
    targets: Floats
    weights: Floats
    n_held_out: int = 0

    def __len__(self) -> int:
        return len(self.weights)

    def __getitem__(self, rows: slice | Indices) -> TrainingSet:
        X_binned = (
            self.X_binned[:, rows] if isinstance(rows, slice) else self.X_binned.take(rows, axis=1)
        )
        return TrainingSet(X_binned, self.targets[rows], self.weights[rows])

    @property
    def train(self) -> TrainingSet:
        return self[: len(self) - self.n_held_out]

    @property
    def held_out(self) -> TrainingSet:
        return self[len(self) - self.n_held_out :]

    def holding_out(self, count: int) -> TrainingSet:
        return replace(self, n_held_out=min(count, len(self)))

    def mean_target(self) -> Floats:
        return self.weights @ self.targets / self.weights.sum()

    def squared_error(self, predictions: Floats) -> float:
        errors = np.square(predictions - self.targets).sum(axis=1)
        return float(self.weights @ errors / self.weights.sum())


def folds(sample: TrainingSet, n_folds: int) -> list[TrainingSet]:
    """Rotations of the sample whose held-out rows, in order, make up the end of it.

    Several folds hold out every row once. A single one holds out a fifth of the rows.
    """
    n = len(sample)
    if n_folds == 1:
        return [sample.holding_out(min(int(np.ceil(_HELD_OUT_SHARE * n)), _MOST_HELD_OUT))]
    edges = np.linspace(0, n, min(n_folds, n) + 1).astype(int)
    return [
        sample[np.roll(np.arange(n), -stop)].holding_out(stop - start)
        for start, stop in pairwise(edges)
    ]


def merge_copies(X: Floats, targets: Floats, weights: Floats) -> tuple[Indices, Floats]:
    """The rows to keep and their weights, after merging the copies in an upsampled table.

    A held-out row with a copy in training would flatter every member. But new rows will repeat
    old ones too where copies are few, or where the columns take few values. Those stay.
    """
    rows = np.flatnonzero(weights)
    features = _row_hashes(X)[rows]
    _, first, groups = np.unique(
        features ^ _row_hashes(targets, salt=1)[rows], return_index=True, return_inverse=True
    )
    fewest, most = np.multiply(_UPSAMPLED_DISTINCT_SHARES, len(rows))
    distinct_features = len(np.unique(features))
    if len(first) > most or distinct_features < max(fewest, _FEWEST_MERGED_ROWS, 0.95 * len(first)):
        return rows, weights[rows]
    return rows[first], np.bincount(groups, weights[rows]).astype(np.float64)


def _row_hashes(matrix: Floats, salt: int = 0) -> np.ndarray:
    hashes = np.full(len(matrix), salt, np.uint64)
    for column in matrix.T:
        hashes += (column + 0.0).view(np.uint64)  # Adding zero turns −0 into 0.
        hashes ^= hashes >> np.uint64(32)
        hashes *= np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(29)
    return hashes


def shuffled(sample: TrainingSet, rng: np.random.Generator) -> TrainingSet:
    """A random order that depends on what the rows hold, and not on the order they came in."""
    keys = np.zeros(len(sample))
    for line in (*sample.X_binned, *sample.targets.T):
        keys += rng.normal() * line.astype(np.float64)
    return sample[np.argsort(keys, kind="stable")[rng.permutation(len(sample))]]
