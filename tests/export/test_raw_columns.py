import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline

import elmx
from elmx.preprocessing import TableEncoder
from tests.export.runtime import assert_agrees, session_of

pytestmark = pytest.mark.filterwarnings("ignore::elmx.ColumnWarning")

SIZES = ["S", "M", "L", "XL"]


def table(n, seed, new=()):
    """With `new`, it has categories and blanks that another has not."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "area": rng.normal(size=n),
            "whole": rng.normal(size=n),
            "lift": pd.array(rng.random(n) < 0.5, "boolean"),
            "town": rng.choice(["Ash", "Élan", "=x", *new], n),
            "shop": rng.choice([f"s{i}" for i in range(60)] + list(new) * 9, n),
            "code": rng.choice([3, 20, -100, *[7] * len(new)], n),
            "size": pd.Categorical(rng.choice(SIZES[: 3 + len(new)], n), SIZES, ordered=True),
            "sold": pd.Timestamp("1969-01-01") + pd.to_timedelta(rng.integers(10**8, size=n), "s"),
            "wait": pd.to_timedelta(rng.integers(10**5, size=n), "s"),
            "id": [f"row {seed} {i}" for i in range(n)],
            "empty": np.nan,
        }
    )
    y = frame["area"] + (frame["town"] == "Ash") + frame["shop"].str.len()
    for name in frame if new else ["area", "lift", "town", "sold"]:
        frame[name] = frame[name].mask(rng.random(n) < 0.1)
    return frame, y


(TRAIN, Y), (LATER, _) = table(400, 0), table(200, 1, new=["new"])


def pipeline(model, **settings):
    return make_pipeline(TableEncoder(random_state=0, **settings), model.set_params(random_state=0))


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (elmx.ELMRegressor(), Y),
        (elmx.RVFLClassifier(), pd.qcut(Y, 3, list("abc")).astype(str)),
        (elmx.LEAEnsembleClassifier(n_iter=0, population_size=10), Y.median() < Y),
        (elmx.MetaQECELMRegressor(), np.column_stack([Y, -Y])),
    ],
    ids=["ELM", "RVFL", "LEA", "Meta-QEC"],
)
def test_every_kind_of_column_with_blanks_and_new_categories(model, y):
    model = pipeline(model, categorical_features=["code"]).fit(TRAIN, y)
    assert_agrees(model, TRAIN)
    assert_agrees(model, LATER)


@pytest.mark.parametrize("zone", ["UTC", "Europe/Berlin"])
def test_times_in_a_zone_are_passed_as_the_note_says(zone):
    X = pd.DataFrame({"t": pd.date_range("2024-03-28", periods=90, freq="2h", tz=zone)})
    model = make_pipeline(TableEncoder(), elmx.ELMRegressor(n_hidden=9, random_state=0))
    (declared,) = elmx.to_onnx(model.fit(X, X["t"].dt.hour)).graph.input
    assert (f"local clock of {zone}" in declared.doc_string) == (zone != "UTC")
    assert_agrees(model, X, atol=1e-5)


def test_the_inputs_are_the_columns_that_are_used():
    exported = elmx.to_onnx(pipeline(elmx.ELMRegressor(n_hidden=4)).fit(TRAIN, Y))
    inputs = {i.name: i.type for i in session_of(exported).get_inputs()}
    assert list(inputs) == list(TRAIN.columns[:-2])
    assert [name for name in inputs if "string" in inputs[name]] == ["town", "shop", "size"]
    notes = {i.name: i.doc_string.split(";")[0] for i in exported.graph.input}
    assert (notes["sold"], notes["wait"]) == ("days since 1970", "seconds")


def test_numbers_that_were_text_come_as_their_notes_say():
    rows = [{"share": f"{i}%", "price": f"${i * i},000"} for i in range(1, 30)]
    model = pipeline(elmx.ELMRegressor(n_hidden=4)).fit(rows, np.arange(29.0))
    exported = elmx.to_onnx(model)
    assert "0.12 for 12%" in exported.graph.input[0].doc_string
    given = {"share": np.array([0.12]), "price": np.array([144_000.0])}
    assert_allclose(session_of(exported).run(None, given)[0], model.predict(rows[11:12]))


def test_an_array_of_numbers_is_one_input_though_some_are_categories():
    train, later = (t[["area", "empty", "code"]].to_numpy(float) for t in (TRAIN, LATER))
    for rows in (train, np.where(train == 3, np.nan, train)):
        assert_agrees(pipeline(elmx.ELMRegressor(), categorical_features=[2]).fit(rows, Y), later)


def test_an_array_with_text_has_an_input_for_each_column():
    model = pipeline(elmx.ELMRegressor()).fit(TRAIN[["whole", "shop"]].to_numpy(), Y)
    given = {"x0": np.array([0.5]), "x1": np.array(["s7"])}
    found = session_of(elmx.to_onnx(model)).run(None, given)[0]
    assert_allclose(found, model.predict(np.array([[0.5, "s7"]], object)))


@pytest.mark.parametrize("unit", ["s", "ns"])
def test_without_an_encoder_times_are_days_and_seconds_too(unit):
    frame = TRAIN[["sold", "wait", "whole"]].dropna()
    frame = frame.astype({"sold": f"M8[{unit}]", "wait": f"m8[{unit}]"})
    assert_agrees(elmx.ELMRegressor(n_hidden=9).fit(frame, frame["whole"]), frame)


def test_refusals():
    broken = pd.DataFrame({"word": pd.Series(["\ud800", "b"] * 200, dtype=object)})
    with pytest.raises(ValueError, match=r"column .word. cannot be exported"):
        elmx.to_onnx(pipeline(elmx.ELMRegressor(n_hidden=4)).fit(broken, Y))
    late = make_pipeline(elmx.HiddenLayer(n_hidden=3), TableEncoder(), elmx.ELMRegressor())
    with pytest.raises(TypeError, match="must be a pipeline's first step"):
        elmx.to_onnx(late.fit(TRAIN[["whole"]], Y))
    with pytest.raises(ValueError, match="months or years"):
        elmx.to_onnx(elmx.ELMRegressor().fit(np.arange(400)[:, None].astype("M8[M]"), Y))
