import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from elmx import activations
from tests import reference

pytestmark = pytest.mark.usefixtures("instruction_set")


@pytest.mark.parametrize("name", reference.ADDITIVE)
def test_additive_values_over_many_magnitudes(rng, name):
    r = np.append(rng.choice([-1, 1], 5003) * 10 ** rng.uniform(-30, 2.6, 5003), 0)
    assert_allclose(getattr(activations, name)(r), reference.ADDITIVE[name](r), rtol=1e-13)


@pytest.mark.parametrize(
    ("name", "low", "high"),
    [("faf", 0, 0), ("sigmoid", 0, 1), ("tanh", -1, 1), ("hardlim", 0, 1)],
)
def test_limits_and_nan(name, low, high):
    r = np.tile([-np.inf, -1e300, -1e4, np.nan, 1e4, 1e300, np.inf], 5)
    assert_array_equal(getattr(activations, name)(r), ([low] * 3 + [np.nan] + [high] * 3) * 5)


def test_faf_settings(rng):
    r, settings = rng.normal(size=99), {"s0": 0.7, "a": 2.0, "c": -0.4, "sigma": 0.3}
    assert_allclose(activations.faf(r, **settings), reference.faf(r, **settings), rtol=1e-13)
    with pytest.raises(ValueError, match="sigma must be a positive number"):
        activations.faf(r, sigma=0)


@pytest.mark.parametrize("name", reference.RADIAL)
def test_radial_values(rng, name):
    distances, b = rng.exponential(9, (1500, 3)), np.array([-0.6, 0.0, 0.9])
    if name == "gaussian_signed":
        found = activations.gaussian(distances, b, signed=True)
    else:
        found = getattr(activations, name)(distances, b)
    assert_allclose(found, reference.RADIAL[name](distances, b), rtol=1e-13)


def test_signed_gaussian_overflows_to_infinity():
    assert activations.gaussian(1e4, -1, signed=True) == np.inf


def test_shapes_are_kept_and_the_input_is_untouched():
    r = np.arange(6.0).reshape(2, 3).T
    assert_allclose(activations.tanh(r), np.tanh(r))
    assert r[2, 1] == 5
    assert activations.sigmoid(0) == 0.5
    assert activations.relu([]).shape == (0,)


def test_bad_radial_input():
    with pytest.raises(ValueError, match="one value per column"):
        activations.gaussian(np.ones((4, 3)), [1, 2])
    with pytest.raises(ValueError, match="negative"):
        activations.multiquadric([-1.0], 1)
