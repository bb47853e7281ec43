"""Target encoding of one categorical column, cross-fitted within a fold."""

from __future__ import annotations

import numpy as np

from elmx._auto import tuning
from elmx._auto.data.folds import N_INNER_FOLDS, Fold
from elmx._typing import Float32Array, Floats, Int32Array
from elmx.preprocessing._target_means import CategoryMeans


def encode_target(
    codes: Int32Array, n_categories: int, residuals: Floats, weights: Floats, fold: Fold
) -> tuple[Float32Array, Float32Array]:
    """Each category's shrunken mean residual, after a 0 for the unseen, and each row's own.

    A training row's comes from the other inner folds, and any other row's from the training rows.
    """
    # The rows that do not train are one more part, after the inner folds.
    parts = np.append(fold.inner, np.full(len(codes) - fold.n_train, N_INNER_FOLDS))
    slots, final = codes + 1, slice(fold.n_final)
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
    return table.astype(np.float32), cross_fitted.astype(np.float32)
