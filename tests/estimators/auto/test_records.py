"""A few raw records get the answers that a frame does."""

import copy
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import elmx
from tests.export.test_raw_columns import LATER, TRAIN, Y

pytestmark = pytest.mark.filterwarnings("ignore::elmx.ColumnWarning")

FRAME = LATER[:40]
RECORDS = FRAME.to_dict("records")


@pytest.fixture(scope="module")
def models():
    settings = {"effort": "fast", "random_state": 0, "categorical_features": ["code"]}
    return {
        "number": elmx.AutoELMRegressor(**settings).fit(TRAIN, Y + np.sin(3 * TRAIN["whole"])),
        "class": elmx.AutoELMClassifier(**settings).fit(TRAIN, Y.rank(method="first") // 150),
    }


METHODS = [
    ("number", "predict"),
    ("number", "predict_interval"),
    ("class", "predict"),
    ("class", "predict_proba"),
]


@pytest.mark.parametrize(("task", "method"), METHODS)
@pytest.mark.parametrize("size", [1, 3, 20])
def test_records_get_a_frames_answers(models, task, method, size):
    predict = getattr(models[task], method)
    found = [predict(RECORDS[start : start + size]) for start in range(0, len(RECORDS), size)]
    assert_allclose(np.concatenate(found), predict(FRAME), rtol=1e-9, strict=True)


@pytest.mark.parametrize(("task", "method"), METHODS[1::2])
def test_many_threads_share_a_model_that_has_not_predicted_yet(models, task, method):
    expected = [getattr(models[task], method)([record]) for record in RECORDS]
    predict = getattr(copy.deepcopy(models[task]), method)
    with ThreadPoolExecutor(8) as pool:
        assert_array_equal(list(pool.map(predict, [[record] for record in RECORDS])), expected)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"area": "large"}, "'area' held numbers"),
        ({"area": np.inf}, "infinity"),
        ({"stray": 1}, "stray"),
    ],
)
def test_a_record_gets_a_frames_checks(models, change, message):
    with pytest.raises(ValueError, match=message):
        models["number"].predict([RECORDS[0] | change])


def test_records_need_no_pandas(models, tmp_path):
    record = dict.fromkeys(TRAIN) | {"area": 0.5, "town": "Ash", "sold": "1970-03-01"}
    elmx.save(models["number"], tmp_path / "model")
    code = (
        "import sys\n"
        "class Absent:\n"
        "    def find_spec(name, *_):\n"
        "        if name in ('pandas', 'pyarrow'):\n"
        "            raise ModuleNotFoundError(name=name)\n"
        "sys.meta_path.insert(0, Absent)\n"
        "import elmx\n"
        f"print(*elmx.load(sys.argv[1]).predict([{record!r}]))"
    )
    shown = subprocess.check_output([sys.executable, "-c", code, tmp_path / "model"])
    assert float(shown) == pytest.approx(models["number"].predict([record])[0], rel=1e-9)
