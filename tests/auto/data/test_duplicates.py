"""Repeats count as copies only where their pattern cannot be chance."""

import numpy as np
import pytest
from sklearn.metrics import log_loss

from elmx import AutoELMClassifier
from tests.auto.tables import fast


def noisy_classes(rng, n, rarity=0.0):
    X = rng.normal(size=(n, 5))
    return X, rng.logistic(size=n) < X[:, 0] + X[:, 1] - rarity


def held_out_line(model):
    return next(line for line in model.summary().splitlines() if line.startswith("Held out"))


@pytest.mark.parametrize("n_copies", [2, 7, 150])
def test_a_table_that_is_stacked_on_itself_is_merged(rng, n_copies):
    X, y = noisy_classes(rng, 200)
    model = fast(AutoELMClassifier).fit(np.tile(X, (n_copies, 1)), np.tile(y, n_copies))
    assert "of 200 rows" in held_out_line(model)


@pytest.mark.parametrize("n_extra", [40, 500, 20_000])
def test_an_upsampled_class_is_merged_at_any_number_of_copies(rng, n_extra):
    X, y = noisy_classes(rng, 900, rarity=3.5)
    rows = np.append(np.arange(900), rng.choice(np.flatnonzero(y), n_extra))
    assert "of 900 rows" in held_out_line(fast(AutoELMClassifier).fit(X[rows], y[rows]))


def test_an_upsampled_range_of_the_target_is_merged(rng):
    X = rng.normal(size=(900, 3))
    y = X[:, 0] + rng.normal(size=900)
    rows = np.append(np.arange(900), rng.choice(np.flatnonzero(y > 2.3), 100))
    assert "of 900 rows" in held_out_line(fast().fit(X[rows], y[rows]))


def test_rows_that_recur_by_nature_are_remembered_and_noted(rng):
    X, y = noisy_classes(rng, 300)
    rows = rng.integers(300, size=1500)
    model = fast(AutoELMClassifier).fit(X[rows[:900]], y[rows[:900]])
    assert model.error(X[rows[900:]], y[rows[900:]]) < 0.08
    assert "of the rows have an exact copy" in model.summary()
    assert "exact copy" not in fast(AutoELMClassifier).fit(X, y).summary()


@pytest.mark.parametrize("difference", ["an identifier", "noise"])
def test_near_copies_are_held_out_together(rng, difference):
    (X, y), (new_X, new_y) = noisy_classes(rng, 500), noisy_classes(rng, 3000)
    X, y = X.repeat(3, axis=0), y.repeat(3)
    if difference == "noise":
        X = X + 0.01 * rng.normal(size=X.shape)
    else:
        X, new_X = np.c_[X, np.arange(1500)], np.c_[new_X, np.arange(3000)]
    model = fast(AutoELMClassifier).fit(X, y)
    assert "nearly copy it" in held_out_line(model)
    assert log_loss(new_y, model.predict_proba(new_X)) < 0.58
    assert model.estimated_error_ > 0.8 * model.error(new_X, new_y)
