"""Target encoding of one categorical column, cross-fitted within a fold."""

from __future__ import annotations

import numpy as np

from elmx._auto import tuning
from elmx._auto.data.folds import N_INNER_FOLDS
from elmx._auto.data.targets import Targets
from elmx._typing import Float32Array, Floats, Int32Array
from elmx.preprocessing._target_means import CategoryMeans


def encode_target(
    codes: Int32Array, n_categories: int, residuals: Floats, targets: Targets
) -> tuple[Float32Array, Float32Array]:
    """Each category's shrunken mean residual, after that of the unseen, and each row's own.

    A training row's comes from the other inner folds, and any other row's from the training rows.
    """
    fold, weights = targets.fold, targets.weights.astype(np.float64)
    inner, n_used = fold.inner, fold.n_final
    if fold.is_by_time:
        # A category may begin or end at any time. So that it has about one value in all its rows
        # and afterwards, the folds are random here, and the later rows are left to category nodes.
        inner, n_used = np.arange(fold.n_train) % N_INNER_FOLDS, fold.n_train
    # The rows that do not train are one more part, after the inner folds.
    parts = np.append(inner, np.full(len(codes) - fold.n_train, N_INNER_FOLDS))
    slots, final = codes + 1, slice(n_used)
    means = CategoryMeans(
        slots[final],
        n_categories + 1,
        residuals[None, final],
        weights[final],
        parts[final],
        N_INNER_FOLDS,
        tuning.PRIOR_ROWS,
    )
    table, cross_fitted = means.of_all()[0], means.cross_fitted(slots, parts)[0]
    is_rare = np.bincount(slots[final], minlength=len(table)) < targets.fewest_rows
    table[is_rare] = cross_fitted[is_rare[slots]] = 0
    return table.astype(np.float32), cross_fitted.astype(np.float32)
