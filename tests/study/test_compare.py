import os
import signal
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from scipy import stats
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import elmx
from elmx._utils.statistics import holm, wilcoxon
from elmx.study import Dataset, compare
from elmx.study._fingerprint import fingerprint
from tests.reference import as_classes, smooth_table

X, Y = smooth_table()
DATA = Dataset("smooth", X, Y, classify=False)
METHODS = {"mean": DummyRegressor(), "ridge": Ridge(), "elm": elmx.ELMRegressor(n_hidden=40)}


def values(results):
    return results.runs.drop(columns="seconds")


def test_splits_are_disjoint_stratified_and_seeded():
    rows = pd.DataFrame({"row": range(400)})
    data = Dataset("t", rows, as_classes(Y, list("abcd")), classify=True, sizes=(200, 0.1, 100))
    split = data.split(1)
    assert len({*split.X_train["row"], *split.X_val["row"], *split.X_test["row"]}) == 340
    for labels, each in [(split.y_train, 50), (split.y_val, 10), (split.y_test, 25)]:
        assert list(np.unique(labels, return_counts=True)[1]) == [each] * 4
    assert split.X_test.equals(data.split(1).X_test)
    assert not split.X_test.equals(data.split(2).X_test)


@pytest.mark.parametrize(
    ("unit", "measure"), [("target", lambda _: 1), ("std", np.std), ("range", np.ptp)]
)
def test_a_run_is_the_seeded_fit_scored_against_clean_targets(unit, measure):
    data = Dataset("t", X, Y + 9, classify=False, sizes=(200, 100, 100), rmse_unit=unit, y_clean=Y)
    model, split = elmx.LEAEnsembleRegressor(n_iter=0), data.split(8)
    found = compare({"lea": model}, data, n_runs=2, seed=7).scores("t")["lea"][8]
    model.set_params(random_state=8).fit(split.X_train, split.y_train, split.X_val, split.y_val)
    assert set(split.y_test) <= set(Y)
    rmse = np.sqrt(np.mean((model.predict(split.X_test) - split.y_test) ** 2))
    assert_allclose(found, rmse / measure(split.y_train))


def test_summary_and_tests_agree_with_scipy():
    results = compare(METHODS, DATA, n_runs=8)
    scores, row = results.scores("smooth"), results.summary().set_index("method").loc["elm"]
    interval = stats.ttest_1samp(scores["elm"], 0).confidence_interval()
    assert_allclose(list(row[["std", "low", "high"]]), [scores["elm"].std(), *interval])
    tests = results.tests("ridge").set_index("method")
    assert_allclose(tests.loc["elm", "p"], stats.wilcoxon(scores["elm"], scores["ridge"]).pvalue)
    assert_allclose(tests["p_holm"], 2 / 128)
    assert tests.loc["elm", "difference"] < 0 < tests.loc["mean", "difference"]
    assert len(results.tests()) == 3


def test_ties_and_corrections():
    right = np.array([70, 71, 80, 66, 75, 72, 69, 77])
    gains = np.array([1, -1, 1, 0, 2, 1, -2, 3])
    assert wilcoxon(right / 96, right / 96) == 1
    assert wilcoxon((right + gains) / 96, right / 96) == stats.wilcoxon(gains[gains != 0]).pvalue
    assert_allclose(holm([0.04, 0.01, 0.03, 0.6]), [0.09, 0.04, 0.09, 0.6])


def test_a_method_that_raises_once_is_reported_and_the_rest_kept(tmp_path):
    def fragile(split):
        if split.seed == 43:
            raise ZeroDivisionError("oh no")
        return split.fit(Ridge(alpha=50))

    with pytest.warns(UserWarning, match="1 of 6 runs failed.*oh no"):
        results = compare({"ridge": Ridge(), "fragile": fragile}, DATA, n_runs=3, out=tmp_path)
    assert results.failures.to_numpy().tolist() == [
        ["smooth", "fragile", 43, "ZeroDivisionError: oh no"]
    ]
    assert list(results.summary()["n"]) == [3, 2]
    assert list(results.tests()["n"]) == [2]
    assert len(list(tmp_path.iterdir())) == 5


def mortal(split):
    if split.seed == 44 and os.environ.get("DIE_HALFWAY"):
        os.kill(os.getpid(), signal.SIGKILL)
    return split.fit(elmx.ELMRegressor(n_hidden=10))


def study(out):
    return compare({**METHODS, "mortal": mortal}, DATA, n_runs=5, out=out)


def test_a_killed_study_resumes_to_the_same_results(tmp_path):
    code = f"from tests.study.test_compare import study; study({str(tmp_path)!r})"
    environment, root = os.environ | {"DIE_HALFWAY": "1"}, Path(__file__).parents[2]
    killed = subprocess.run([sys.executable, "-c", code], env=environment, cwd=root, check=False)
    assert killed.returncode == -signal.SIGKILL
    saved = {file: file.stat().st_mtime_ns for file in tmp_path.iterdir()}
    assert len(saved) == 11
    assert_frame_equal(values(study(tmp_path)), values(study(None)))
    assert len(list(tmp_path.iterdir())) == 20
    assert all(file.stat().st_mtime_ns == time for file, time in saved.items())


def test_runs_from_other_settings_are_never_reused(tmp_path):
    for data, method in [
        (DATA, Ridge()),
        (DATA, Ridge(alpha=99)),
        (Dataset("smooth", X, -(Y**2), classify=False), Ridge()),
        (Dataset("smooth", X, Y, classify=False, sizes=(50, 0, 50)), Ridge()),
        (DATA, make_pipeline(FunctionTransformer(lambda X: X**2), Ridge())),
        (DATA, make_pipeline(FunctionTransformer(lambda X: X**3), Ridge())),
    ]:
        saved, fresh = (compare({"m": method}, data, n_runs=1, out=out) for out in (tmp_path, None))
        assert_frame_equal(values(saved), values(fresh))


USERS_MODULE = """
import functools, types
from sklearn.linear_model import Ridge as Imported
SHIFT = 100
SETTINGS = types.SimpleNamespace(size=101, clean=lambda x: x + 102)
def helper(x): return x + SHIFT + 103
@functools.cache
def cached(): return 104
class Mine(Imported):
    TABLE = {"a": 105}
    def fit(self, X, y): return super().fit(helper(X[:106]), y + cached() + SETTINGS.size)
    @staticmethod
    def static(): return 107
    @property
    def value(self): return 108
class Runner:
    def __init__(self): self.size = 109
    def __call__(self, split): return 110
    def bound(self, split): return Mine(), Chosen()
from sklearn.linear_model import Lasso as Chosen
method = Runner().bound
"""


@pytest.mark.parametrize("old", [*map(str, range(100, 111)), "Lasso"])
def test_editing_the_users_code_changes_the_fingerprint(old):
    def of(text):
        exec(text, namespace := {"__name__": "mine"})
        return fingerprint(namespace["method"])

    edited = USERS_MODULE.replace(old, "Lars" if old == "Lasso" else "9")
    assert of(USERS_MODULE) == of("\n" + USERS_MODULE) != of(edited)


def test_two_processes_give_the_same_results():
    assert_frame_equal(*(values(compare(METHODS, DATA, n_runs=2, n_jobs=n)) for n in (1, 2)))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize(
    ("backend", "n_jobs"), [("multiprocessing", 2), ("multiprocessing", 1), ("threading", 2)]
)
def test_other_joblib_backends_give_and_save_the_same_results(backend, n_jobs, tmp_path):
    methods = METHODS | {"lambda": lambda split: split.fit(Ridge(alpha=9))}
    with joblib.parallel_config(backend, n_jobs=n_jobs):
        results = compare(methods, DATA, n_runs=3, out=tmp_path)
    assert_frame_equal(values(results), values(compare(methods, DATA, n_runs=3)))
    assert len(list(tmp_path.iterdir())) == 12


@pytest.mark.parametrize("early_stopping", [False, True, "auto"])
def test_boosting_runs_beside_validation_rows(early_stopping):
    data = Dataset("t", X, Y, classify=False, sizes=(200, 100, 100))
    model = HistGradientBoostingRegressor(max_iter=5, early_stopping=early_stopping)
    assert compare({"boosting": model}, data, n_runs=1).failures.empty


def test_names_stay_text_in_a_spreadsheet(tmp_path):
    compare({"=cmd()": Ridge(), "mean": DummyRegressor()}, DATA, n_runs=2).to_csv(tmp_path)
    assert_array_equal(pd.read_csv(tmp_path / "summary.csv")["method"], ["'=cmd()", "mean"])


def test_bad_input():
    with pytest.raises(ValueError, match="at most the 400 rows"):
        Dataset("t", X, Y, classify=False, sizes=(300, 100, 100))
    with pytest.raises(TypeError, match="estimator or a function"):
        compare({"ridge": Ridge}, DATA)
    with pytest.raises(ValueError, match="name of its own"):
        compare(METHODS, [DATA, DATA])
    with pytest.raises(ValueError, match="under the name 'ridge'"):
        compare(
            {"ridge": Ridge(), "f": lambda split: {"ridge": split.fit(Ridge())}}, DATA, n_runs=1
        )
