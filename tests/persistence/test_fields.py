import numpy as np
import pytest
from numpy.testing import assert_array_equal

from elmx import ModelFileError
from elmx.persistence._fields import Array, Deflated, Reader

FIELD = Deflated(Array("rows", "columns"))


def test_only_an_array_of_repeats_is_deflated(rng):
    for values, most in [(np.eye(50), 1000), (rng.random((50, 50)), 20_000)]:
        data = bytearray()
        node = FIELD.write(values, data)
        assert len(data) <= most
        assert ("deflated" in node) == (most == 1000)
        assert_array_equal(FIELD.read(node, Reader(data)), values)


@pytest.mark.parametrize("change", [(1, -1, 0), (0, 9, 0), (0, 0, -8), (0, 0, 2**40), (0, -40, 0)])
def test_a_stream_that_is_not_as_declared_is_refused(change):
    data = bytearray()
    node = FIELD.write(np.eye(50), data)
    node["deflated"] = [own + more for own, more in zip(node["deflated"], change, strict=True)]
    with pytest.raises(ModelFileError):
        FIELD.read(node, Reader(data))


def test_a_stream_that_would_outgrow_the_memory_is_refused_unopened():
    data = bytearray()
    node = FIELD.write(np.eye(50), data)
    with pytest.raises(ModelFileError, match="would need about"):
        FIELD.read(node, Reader(data, bytes_inflated=2**60))
