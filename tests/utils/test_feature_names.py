"""Column names hold across frame libraries, whether or not scikit-learn can read them."""

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import elmx
from elmx.preprocessing import TableEncoder
from tests.reference import smooth_table

X, Y = smooth_table()
COLUMNS = dict(zip("abcde", X[:60].T, strict=True))
LIBRARIES = {
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "pyarrow": pa.table,
    "batch": pa.record_batch,
}


@pytest.mark.parametrize("fitted_on", LIBRARIES)
@pytest.mark.parametrize(
    "model", [elmx.ELMRegressor(), elmx.AutoELMRegressor(effort="fast"), TableEncoder()], ids=repr
)
def test_only_the_same_names_in_the_same_order_are_taken(model, fitted_on, recwarn):
    model = clone(model).fit(LIBRARIES[fitted_on](COLUMNS), Y[:60])
    apply = model.transform if isinstance(model, TableEncoder) else model.predict
    assert list(model.feature_names_in_) == list("abcde")
    for given in LIBRARIES.values():
        assert_array_equal(apply(given(COLUMNS)), apply(LIBRARIES[fitted_on](COLUMNS)))
        for names in ("edcba", "abcdz"):
            with pytest.raises(ValueError, match="feature names should match"):
                apply(given(dict(zip(names, COLUMNS.values(), strict=True))))
    assert not recwarn.list


@pytest.mark.parametrize("n_rows", [1, 150])
def test_records_are_matched_by_name(n_rows):
    frame = pd.DataFrame(X[:n_rows], columns=list("abcde"))
    model = elmx.ELMRegressor().fit(pd.DataFrame(COLUMNS), Y[:60])
    records = frame[list("edcba")].to_dict("records")
    assert_allclose(model.predict(records), model.predict(frame), atol=1e-12)
    with pytest.raises(ValueError, match="unseen at fit time:\n- z"):
        model.predict([*records, {**records[0], "z": 1}])
    with pytest.raises(ValueError, match="Input X contains NaN"):
        model.predict([*records, {**records[0], "a": None}])
    with pytest.raises(ValueError, match="fitted without column names"):
        model.fit(X, Y).predict(records)


def test_the_cells_of_a_polars_frame_are_still_checked():
    frame = pl.DataFrame(COLUMNS)
    with pytest.raises(ValueError, match="Input X contains infinity"):
        elmx.ELMRegressor().fit(frame, Y[:60]).predict(frame.with_columns(a=float("inf")))


@pytest.mark.parametrize("library", LIBRARIES)
def test_several_targets_are_matched_by_name(library, tmp_path):
    def targets(**columns):
        return LIBRARIES[library]({name: COLUMNS[column] for name, column in columns.items()})

    usual, swapped = targets(heat="a", cool="b"), targets(cool="b", heat="a")
    elmx.save(elmx.ELMRegressor(n_hidden=20, random_state=0).fit(X[:60], usual), tmp_path / "m")
    model, other = elmx.load(tmp_path / "m"), elmx.load(tmp_path / "m")
    expected = model.score(X[:60], usual)
    assert model.score(X[:60], swapped) == model.score(X[:60], targets(p="a", q="b")) == expected
    assert_array_equal(
        model.partial_fit(X[:60], swapped).coef_, other.partial_fit(X[:60], usual).coef_
    )
    with pytest.raises(ValueError, match="targets cool, warm, but in fit they were heat, cool"):
        model.score(X[:60], targets(cool="b", warm="a"))
