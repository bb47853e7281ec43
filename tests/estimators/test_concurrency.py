import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from threadpoolctl import threadpool_limits

import elmx
from tests.estimators.catalogue import small
from tests.reference import smooth_table
from tests.utils.test_blas import blas_threads

X, Y = smooth_table(3000)
MODELS = [
    elmx.ELMRegressor(random_state=0, n_jobs=2),
    small(elmx.LEAEnsembleRegressor).set_params(n_hidden=50, n_jobs=2),
    elmx.MetaQECELMRegressor(n_hidden=50, random_state=0, n_jobs=2),
    elmx.AutoELMRegressor(effort="fast", random_state=0, n_jobs=2),
]


def fit_and_predict(model):
    return clone(model).fit(X, Y).predict(X)


@pytest.fixture(scope="module")
def expected():
    return [fit_and_predict(clone(model).set_params(n_jobs=1)) for model in MODELS]


def test_eight_threads_get_their_own_results_and_leave_blas_alone(expected):
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(8) as pool:
        assert_array_equal(list(pool.map(fit_and_predict, MODELS * 4)), expected * 4)
        assert blas_threads() == {2}


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_fitting_after_a_fork(expected):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.map_async(fit_and_predict, MODELS).get(timeout=120), expected)


def test_grid_search_in_other_processes():
    def scores(n_jobs):
        search = GridSearchCV(
            MODELS[1], {"n_hidden": [5, 20]}, cv=2, n_jobs=n_jobs, error_score="raise"
        )
        return search.fit(X, Y).cv_results_["mean_test_score"]

    assert_array_equal(scores(2), scores(1))
