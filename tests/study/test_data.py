import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from elmx.study import Dataset


@pytest.mark.parametrize("dtype", ["string[pyarrow]", "category"])
def test_labels_in_an_array_of_pandas_split_as_plain_ones(dtype):
    X, labels = np.arange(20.0)[:, None], np.array(["a", "b"] * 10)
    found = Dataset("d", X, pd.Series(labels, dtype=dtype).array, classify=True).split(0)
    expected = Dataset("d", X, labels, classify=True).split(0)
    assert_array_equal(found.X_test, expected.X_test)
    assert_array_equal(found.y_test, expected.y_test)
