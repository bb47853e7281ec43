import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from elmx._data.row_source import RowSource
from elmx._data.scaling import input_scaling
from elmx._kernels.inputs import Rows
from elmx._utils.parallel import Workers


def learn(kind, X, weights=None):
    return input_scaling(kind, RowSource(Rows(X, weights=weights), Workers()))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kind", ["standard", "minmax", "robust"])
@pytest.mark.parametrize("weighted", [False, True])
def test_statistics_match_numpy_on_repeated_rows(rng, form, kind, weighted):
    X = rng.normal(1, 3, (9000, 40)) * (rng.random((9000, 40)) < np.linspace(0.01, 1, 40))
    counts = rng.integers(1, 4, len(X)) if weighted else np.ones(len(X), int)
    found, X = learn(kind, form(X), 1.0 * counts if weighted else None), X.repeat(counts, axis=0)
    low, median, high = np.quantile(X, [0.25, 0.5, 0.75], axis=0, method="inverted_cdf")
    center, spread = {
        "standard": (X.mean(axis=0), X.std(axis=0)),
        "minmax": (X.min(axis=0) / 2 + X.max(axis=0) / 2, np.ptp(X, axis=0) / 2),
        "robust": (median, np.where(high > low, (high - low) / 1.349, X.std(axis=0))),
    }[kind]
    assert_allclose(found.center, center, atol=1e-12)
    assert_allclose(found.factor, 1 / spread)


@pytest.mark.parametrize("kind", ["standard", "minmax", "robust"])
def test_extreme_magnitudes_and_rounding_noise(rng, kind):
    x = rng.normal(size=100)
    noise = np.where(x > 0, 0.1 + 0.2, 0.3)
    factor = learn(kind, np.column_stack([x, x * 1e200, x * 1e-200, x + 1e9, noise])).factor
    assert_allclose(factor, factor[0] * np.array([1, 1e-200, 1e200, 1, 0]), rtol=1e-6)
