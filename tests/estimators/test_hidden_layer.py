import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import elmx
from elmx import ELMRegressor, HiddenLayer
from tests.reference import smooth_table

X, Y = smooth_table()


@parametrize_with_checks([HiddenLayer(random_state=0)])
def test_scikit_learn_check(estimator, check):
    check(estimator)


@pytest.mark.parametrize("settings", [{}, {"activation": "gaussian", "scaling": "minmax"}])
def test_under_a_ridge_readout_it_is_the_elm(settings):
    pipeline = make_pipeline(HiddenLayer(**settings, random_state=0), Ridge(0.1)).fit(X, Y)
    elm = ELMRegressor(**settings, alpha=0.1, random_state=0).fit(X, Y)
    assert_array_equal(pipeline[0].hidden_weights_, elm.hidden_weights_)
    assert_allclose(pipeline.predict(X), elm.predict(X), atol=1e-8)


@pytest.mark.parametrize(
    "change",
    [
        lambda X: X * [1e9, 1, 1e-9, 1, 1],
        lambda X: np.insert(X, 2, 0.1, axis=1),
        np.asfortranarray,
        sparse.csr_array,
    ],
)
def test_units_and_forms_do_not_matter(change):
    layer = HiddenLayer(random_state=0)
    assert_allclose(layer.fit_transform(change(X)), layer.fit_transform(X))


def test_frames_keep_their_names_through_a_file(tmp_path):
    frame = pd.DataFrame(X, columns=list("abcde"))
    layer = HiddenLayer(n_hidden=2).set_output(transform="pandas").fit(frame)
    elmx.save(layer, tmp_path / "layer")
    loaded = elmx.load(tmp_path / "layer")
    assert list(loaded.transform(frame)) == ["hiddenlayer0", "hiddenlayer1"]
    assert_array_equal(loaded.transform(frame), layer.transform(frame))
    with pytest.raises(ValueError, match="same order"):
        loaded.transform(frame.iloc[:, ::-1])


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"n_hidden": -1}, "n_hidden must be an integer of at least 1 or 'auto'"),
        ({"n_hidden": 10**12}, "would need about"),
        ({"activation": "sigmod"}, "'faf', 'sigmoid'"),
        ({"activation": "gaussian_signed", "weight_scale": 99}, "overflows"),
    ],
)
def test_bad_settings(setting, message):
    with pytest.raises(ValueError, match=message):
        HiddenLayer(**setting).fit_transform(X)
