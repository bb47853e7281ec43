"""Column names hold across frame libraries, whether or not scikit-learn can read them."""

import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

import elmx
from elmx.preprocessing import TableEncoder
from tests.reference import smooth_table

X, Y = smooth_table()
COLUMNS = dict(zip("abcde", X[:60].T, strict=True))
LIBRARIES = {"pandas": pd.DataFrame, "polars": pl.DataFrame}


@pytest.mark.parametrize("fitted_on", LIBRARIES)
@pytest.mark.parametrize("given", LIBRARIES)
@pytest.mark.parametrize(
    "model", [elmx.ELMRegressor(), elmx.AutoELMRegressor(effort="fast"), TableEncoder()], ids=repr
)
def test_only_the_same_names_in_the_same_order_are_taken(model, fitted_on, given, recwarn):
    model = clone(model).fit(LIBRARIES[fitted_on](COLUMNS), Y[:60])
    apply = model.transform if isinstance(model, TableEncoder) else model.predict
    assert list(model.feature_names_in_) == list("abcde")
    assert_array_equal(apply(LIBRARIES[given](COLUMNS)), apply(LIBRARIES[fitted_on](COLUMNS)))
    assert not recwarn.list
    for names in ("edcba", "abcdz"):
        with pytest.raises(ValueError, match="feature names should match"):
            apply(LIBRARIES[given](dict(zip(names, COLUMNS.values(), strict=True))))


def test_the_cells_of_a_polars_frame_are_still_checked():
    frame = pl.DataFrame(COLUMNS)
    with pytest.raises(ValueError, match="Input X contains infinity"):
        elmx.ELMRegressor().fit(frame, Y[:60]).predict(frame.with_columns(a=float("inf")))
