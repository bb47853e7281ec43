import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from elmx._auto.data.folds import Structure, make_folds


@pytest.mark.parametrize("seed", range(12))
def test_folds_keep_groups_whole_time_in_order_and_classes_in_proportion(seed):
    rng = np.random.default_rng(seed)
    n, classes = 600, rng.choice(3, 600, p=[0.9, 0.08, 0.02])
    groups = rng.integers(rng.integers(10, 200), size=n) if seed & 1 else None
    time = rng.integers(rng.choice([2, 9, 900]), size=n).astype(float) if seed & 2 else None
    folds = make_folds(Structure(classes, groups, time), n, 3, rng)
    for fold in folds:
        train, held_out = fold.rows[: fold.n_train], fold.rows[fold.held_out]
        # An earlier window has none of the rows that the latest one holds out.
        rows = range(n) if fold.is_kept else np.sort(folds[0].rows[: folds[0].n_train])
        assert_array_equal(np.sort(fold.rows), rows)
        assert len(train) > 0 < len(held_out) <= n - len(train)
        if groups is not None:
            assert not set(groups[train]) & set(groups[held_out])
            assert len(set(zip(groups[train], fold.inner, strict=True))) == len(set(groups[train]))
        if time is not None:
            assert time[train].max() < time[held_out].min()
        elif groups is None:
            assert_allclose(np.bincount(classes[held_out]), np.bincount(classes) / 3, atol=1)
    if time is None:
        assert sorted(row for fold in folds for row in fold.rows[fold.held_out]) == [*range(n)]
