"""Target encoding of one categorical column, cross-fitted within a fold."""

from __future__ import annotations

import numpy as np

from elmx._auto.holdout import N_INNER_FOLDS, Fold
from elmx._typing import Float32Array, Floats, Int32Array

# A category's mean is pulled towards zero as if by at least, and at most, this many rows.
_PRIOR_ROWS = (1.0, 50.0)


def encode_target(
    codes: Int32Array, n_categories: int, residuals: Floats, weights: Floats, fold: Fold
) -> tuple[Float32Array, Float32Array]:
    """Each category's shrunken mean residual, after a 0 for the unseen, and each row's own.

    A training row's comes from the other inner folds, and any other row's from the training rows.
    """
    size, train = n_categories + 1, slice(fold.n_train)
    parts = np.append(fold.inner, np.full(len(codes) - fold.n_train, N_INNER_FOLDS))
    cells = parts * size + (codes + 1)
    mass, sums = (
        np.bincount(
            cells[: fold.n_final], values[: fold.n_final], (N_INNER_FOLDS + 1) * size
        ).reshape(-1, size)
        for values in (weights, weights * residuals)
    )
    train_mass, train_sums = mass[:-1].sum(axis=0), sums[:-1].sum(axis=0)

    # An analysis of variance gives the ratio of noise to the spread between categories.
    seen = train_mass > 0
    explained = (train_sums[seen] ** 2 / train_mass[seen]).sum()
    noise = (weights[train] @ residuals[train] ** 2 - explained) / max(fold.n_train - seen.sum(), 1)
    between = (explained - (seen.sum() - 1) * noise) / fold.n_train
    prior = np.clip(noise / between if between > 0 else np.inf, *_PRIOR_ROWS)

    table = sums.sum(axis=0) / (mass.sum(axis=0) + prior)
    mass[-1] = sums[-1] = 0
    means = (train_sums - sums) / (train_mass - mass + prior)
    return table.astype(np.float32), means.astype(np.float32).ravel()[cells]
