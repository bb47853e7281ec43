import numpy as np
import pytest
from numpy.testing import assert_array_equal

from elmx._auto.members.ramps.nodes import constant_nodes
from elmx._auto.members.ramps.proposals import SEARCH_SETTINGS
from elmx._kernels.auto import nodes
from elmx._kernels.auto.inputs import RampNodes
from elmx._kernels.auto.proposals import BlockSearch

NONE = constant_nodes(0)


def propose(inputs, gradients, n_bins=None, signs=None, extra=NONE, n_wanted=8, hessians=None):
    n_bins = np.int32([32] * len(inputs) if n_bins is None else n_bins)
    signs = np.int32([0] * len(inputs) if signs is None else signs)
    gradients = np.float32(np.atleast_2d(gradients))
    hessians = np.ones_like(gradients) if hessians is None else hessians
    search = BlockSearch(n_bins, signs, SEARCH_SETTINGS, 1)
    return search.propose(
        NONE, np.empty(0), extra, inputs, gradients, hessians, 1.0, 5.0, 4, n_wanted
    )


def left_by(ramps, inputs, targets):
    """The share of the targets' variance that a ridge fit on these nodes leaves."""
    H = np.float64(nodes.hidden(ramps, inputs).T)
    H, T = H - H.mean(axis=0), np.atleast_2d(targets).T - np.mean(targets, axis=-1)
    explained = np.trace(T.T @ H @ np.linalg.solve(H.T @ H + np.eye(len(ramps)), H.T @ T))
    return 1 - explained / np.square(T).sum()


@pytest.mark.parametrize(("n_features", "n_rows"), [(3, 640), (40, 4544)])
def test_a_planted_product_is_found(instruction_set, rng, n_features, n_rows):
    inputs = np.float32(rng.integers(32, size=(n_features, n_rows)))
    target = (inputs[0] > 10) * (inputs[2] < 20) - 0.4
    found = propose(inputs, target)
    assert len(found) <= 8
    assert left_by(found, inputs, target) < 0.01
    assert_array_equal(propose(inputs, target).offsets, found.offsets)


def test_the_choice_among_candidates_against_refitting(instruction_set, rng):
    inputs, targets = np.float32(rng.integers(32, size=(4, 320))), rng.normal(size=(2, 320))
    which = rng.integers(-1, 4, (12, 6), np.int32)
    extra = RampNodes(which, rng.random((12, 6), "f4") / 16, rng.random((12, 6), "f4") / 2)
    chosen = []
    for _ in range(4):
        others = set(range(12)) - set(chosen)
        chosen.append(min(others, key=lambda j: left_by(extra[[*chosen, j]], inputs, targets)))
    # With one bin each, no feature is searched, so the extra nodes are the only candidates.
    found = propose(inputs, targets, n_bins=[1] * 4, extra=extra, n_wanted=4)
    assert_array_equal(found.slopes, extra.slopes[chosen])


def test_constraints_and_features_that_are_left_out(rng):
    inputs = np.float32(rng.integers(32, size=(4, 1280)))
    inputs[3] = 0
    signs = np.array([1, -1, 0, 0])
    found = propose(inputs, np.sin(inputs[:3] / 4).prod(axis=0), [32, 32, 1, 1], signs, n_wanted=30)
    assert set(found.inputs.ravel()) <= {-1, 0, 1}
    pulls = np.where(found.inputs < 0, 0, signs[found.inputs] * found.slopes)
    assert not ((pulls > 0).any(axis=1) & (pulls < 0).any(axis=1)).any()


def test_nothing_to_fit_still_gives_a_node():
    assert len(propose(np.zeros((2, 64), np.float32), np.zeros(64))) == 1


def test_arrays_that_do_not_match():
    inputs, stray = np.zeros((2, 64), np.float32), constant_nodes(1)
    stray.inputs[0, 0] = 2
    for arguments in [
        {"inputs": inputs[:, :50].copy(), "gradients": np.zeros(50)},
        {"inputs": inputs, "gradients": np.zeros(128)},
        {"inputs": inputs, "gradients": np.zeros(64), "n_bins": [2] * 3, "signs": [0] * 3},
        {"inputs": inputs, "gradients": np.zeros(64), "extra": stray},
    ]:
        with pytest.raises(ValueError, match="do not match"):
            propose(**arguments)
