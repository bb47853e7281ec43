import numpy as np
import pytest
from numpy.testing import assert_allclose

from elmx import AutoELMClassifier
from elmx._auto.fitting.refit import Refit
from elmx._data.partitions import Batch
from elmx._utils.parallel import Workers
from elmx.estimators.auto.targets import Settled
from tests.auto.tables import fast


@pytest.mark.parametrize("model", [fast(), fast(loss="gamma"), fast(AutoELMClassifier)], ids=repr)
def test_the_sums_add_up_over_pieces_and_their_step_lowers_the_loss(rng, model):
    X, weights = rng.normal(size=(3000, 3)), rng.integers(3, size=3000) * 1e30
    y = np.exp(np.sin(2 * X[:, 0]) * X[:, 1].clip(-1, 1) + 0.2 * rng.normal(size=3000))
    y = np.digitize(y, [0.8, 1.2]) if isinstance(model, AutoELMClassifier) else y
    weights[:7] = 0
    training = model._fit(Batch(X[:150], y[:150], None), Batch(None, None, None))
    refit = Refit.of(training, np.random.default_rng(0), Workers(1))
    columns, targets, weights = model._new_rows(Settled(refit.ensemble.loss), Batch(X, y, weights))
    whole, *pieces = (
        refit.sums(columns[rows], targets[:, rows], weights[rows])
        for rows in map(slice, [0, 0, 7, 1000], [3000, 7, 1000, 3000])
    )
    total = pieces[0] + pieces[1] + pieces[2]
    assert_allclose([total.n_rows, total.energy], [np.count_nonzero(weights), whole.energy])
    assert_allclose(np.tril(total.grams), np.tril(whole.grams), atol=1e-6 * whole.weight)
    assert_allclose(total.gradients, whole.gradients, atol=1e-6 * whole.weight)
    before, after = (
        own.loss.mean(own.standardised(targets), own.scores(own.binned(columns)), weights)
        for own in (refit.ensemble, refit.stepped(total).ensemble)
    )
    assert after < 0.9 * before
