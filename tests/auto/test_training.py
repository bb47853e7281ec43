"""No held-out target may reach its own prediction, except through a few coarse choices."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from elmx import AutoELMClassifier, AutoELMRegressor
from elmx._auto import candidates, holdout, sparse_nodes, training
from elmx._auto.efforts import EFFORTS
from elmx._auto.holdout import Structure
from elmx._auto.staged_ramps import Staged
from elmx._auto.training_set import Chooser
from elmx._data.partitions import Batch
from elmx._utils.parallel import Workers
from tests.auto.tables import pairs, reviews


def held_out_scores(problem, fold):
    """The features, and each kind of member's scores."""
    rng, effort, workers = np.random.default_rng(0), EFFORTS["balanced"], Workers()
    effort = replace(effort, stages=replace(effort.stages, patience=3, most_blocks=3))
    model, data = training._prepare(problem, fold, workers)
    assert len(model.features.lookups) and model.features.layers
    ((first, pilot),) = Staged([data], effort.stages, rng).grow(workers)
    found = {"features": data.X_binned, "first": first.held_out}
    for kind in candidates._kinds([data], pilot, effort, rng):
        for turn in range(min(kind.fits_left, 1 + ("stretched" in kind.description))):
            found[kind.description, turn] = kind.learner.fit([pilot], workers)[0].held_out
    return found


@pytest.mark.parametrize("task", ["squared_error", "poisson", "huber", "classes"])
def test_changing_the_held_out_targets_changes_no_feature_or_held_out_score(rng, monkeypatch, task):
    # Sizes and penalties are meant to be chosen on those rows. Here the last option always wins.
    def take_the_last(self, option, scores, margin=0):
        self.best, self.held_out = option, np.float32(scores)
        self.losses.append(-len(self.losses))
        self.bulks.append(1)
        return True

    monkeypatch.setattr(Chooser, "offer", take_the_last)
    monkeypatch.setattr(sparse_nodes, "_N_ALPHAS", 1)
    monkeypatch.setattr(
        "elmx._auto.targets.Targets.held_out_loss", lambda _, scores: -scores.shape[1]
    )
    (X, y), (texts, liked) = pairs(450, 0), reviews(450, 0)
    X, y = X.assign(review=texts, x=rng.normal(size=450)), np.exp((y + liked) / 2)
    model = AutoELMClassifier() if task == "classes" else AutoELMRegressor(loss=task)
    problem = model._read(Batch(X, np.digitize(y, [1, 2]) if task == "classes" else y, None))[1]
    problem = replace(problem, y=np.float32(problem.y))
    fold = holdout.make_folds(problem.structure, 450, 3, rng)[0]
    changed, rows = problem.y.copy(), fold.rows[fold.held_out]
    changed[:, rows] = changed[:, rows[:1]]
    before, after = (held_out_scores(replace(problem, y=y), fold) for y in (problem.y, changed))
    assert len(before) > 7
    for name, values in before.items():
        assert_array_equal(after[name], values, err_msg=str(name))


@pytest.mark.parametrize("seed", range(12))
def test_folds_keep_groups_whole_time_in_order_and_classes_in_proportion(seed):
    rng = np.random.default_rng(seed)
    n, classes = 600, rng.choice(3, 600, p=[0.9, 0.08, 0.02])
    groups = rng.integers(rng.integers(10, 200), size=n) if seed & 1 else None
    time = rng.integers(rng.choice([2, 9, 900]), size=n).astype(float) if seed & 2 else None
    folds = holdout.make_folds(Structure(classes, groups, time), n, 3, rng)
    for fold in folds:
        train, held_out = fold.rows[: fold.n_train], fold.rows[fold.held_out]
        assert_array_equal(np.sort(fold.rows), range(n))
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
