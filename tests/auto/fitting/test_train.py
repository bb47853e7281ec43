"""No held-out target may reach its own prediction, except through a few coarse choices."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from elmx import AutoELMClassifier, AutoELMRegressor
from elmx._auto import tuning
from elmx._auto.data.folds import make_folds
from elmx._auto.efforts import EFFORTS
from elmx._auto.fitting.kinds import kinds_to_try
from elmx._auto.fitting.prepare import prepare_fold
from elmx._auto.members.chooser import Chooser
from elmx._auto.members.ramps.staged import StagedLearner
from elmx._data.partitions import Batch
from elmx._utils.parallel import Workers
from tests.auto.tables import pairs, reviews


def held_out_scores(problem, fold):
    """The features, and each kind of member's scores."""
    rng, effort, workers = np.random.default_rng(0), EFFORTS["balanced"], Workers()
    effort = replace(effort, stages=replace(effort.stages, patience=3, most_blocks=3))
    model, data = prepare_fold(problem, fold, workers)
    assert {"Lookups", "SparseLayer"} <= {type(block).__name__ for block in model.features.blocks}
    ((first, pilot),) = StagedLearner([data], effort.stages, rng).grow(workers)
    found = {"features": data.X_binned, "first": first.held_out}
    for kind in kinds_to_try([data], pilot, effort, rng):
        for turn in range(min(kind.fits_left, 1 + ("stretched" in kind.description))):
            found[kind.description, turn] = kind.learner.fit([pilot], workers)[0].held_out
    return found


@pytest.mark.parametrize("task", ["squared_error", "poisson", "huber", "classes"])
def test_changing_the_held_out_targets_changes_no_feature_or_held_out_score(rng, monkeypatch, task):
    # Sizes and penalties are meant to be chosen on those rows. Here the last option always wins.
    def take_the_last(self, option, scores, margin=0):
        self.best, self.held_out = option, np.float32(scores)
        self.losses.append(-len(self.losses))
        self.capped_losses.append(1)
        return True

    monkeypatch.setattr(Chooser, "offer", take_the_last)
    monkeypatch.setattr(tuning, "SPARSE_N_ALPHAS", 1)
    monkeypatch.setattr("elmx._auto.members.boxes.learner._Growth.gain", lambda _: 1.0)
    monkeypatch.setattr(
        "elmx._auto.data.targets.Targets.held_out_loss", lambda _, scores: -scores.shape[1]
    )
    (X, y), (texts, liked) = pairs(450, 0), reviews(450, 0)
    X, y = X.assign(review=texts, x=rng.normal(size=450)), np.exp((y + liked) / 2)
    model = AutoELMClassifier() if task == "classes" else AutoELMRegressor(loss=task)
    problem = model._read(Batch(X, np.digitize(y, [1, 2]) if task == "classes" else y, None))[1]
    problem = replace(problem, y=np.float32(problem.y))
    fold = make_folds(problem.structure, 450, 3, rng)[0]
    changed, rows = problem.y.copy(), fold.rows[fold.held_out]
    changed[:, rows] = changed[:, rows[:1]]
    before, after = (held_out_scores(replace(problem, y=y), fold) for y in (problem.y, changed))
    assert len(before) > 7
    for name, values in before.items():
        assert_array_equal(after[name], values, err_msg=str(name))
