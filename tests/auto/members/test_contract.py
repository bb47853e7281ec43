"""What every member must do. A new kind is covered as soon as `kinds_to_try` lists its learner."""

import itertools
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from elmx._auto.explain.permutations import Permutations
from elmx._auto.members.base import Member, merged
from elmx._export.auto_members import member_scores
from elmx._export.graph import Graph
from elmx.persistence._fields import Reader
from elmx.persistence.auto.members import MEMBER
from tests.auto.members.examples import examples
from tests.export.runtime import session_of

X_BINNED, LEARNED, MADE_UP = examples()
MEMBERS = LEARNED | MADE_UP
N_PLAYERS = 4
# The last player has all the features after the first three.
OWNERS = np.minimum(np.arange(len(X_BINNED)), N_PLAYERS - 1).astype(np.int32)
ROWS, BACKGROUND = X_BINNED[:, :3].copy(), X_BINNED[:, 3:7].copy()
SHARES = np.array([0.1, 0.2, 0.3, 0.4])


@pytest.fixture(params=MEMBERS)
def member(request):
    return MEMBERS[request.param]


def total_scores(members, X_binned=X_BINNED):
    return sum(member.scores(X_binned) for member in members)


def every_permutation():
    orders = np.int32(list(itertools.permutations(range(N_PLAYERS))))
    n_donors = BACKGROUND.shape[1]
    return Permutations(np.arange(n_donors).repeat(len(orders)), np.tile(orders, (n_donors, 1)))


def brute_force_changes(members, permutations):
    """Of shape (outputs, permutations, players, rows), by scoring a mixed row for each step."""
    is_own = permutations.ranks[:, OWNERS].T[:, :, None] < np.arange(N_PLAYERS + 1)
    theirs = BACKGROUND[:, permutations.donors, None, None]
    mixed = np.where(is_own[..., None], ROWS[:, None, None], theirs)
    scores = total_scores(members, mixed.reshape(len(mixed), -1))
    return np.diff(scores.reshape(-1, *mixed.shape[1:]), axis=2)


def test_every_kind_of_member_has_an_example():
    assert set(map(type, MEMBERS.values())) == set(Member.__subclasses__())


def test_scores_are_the_same_in_a_batch_and_row_by_row(member):
    batch = member.scores(X_BINNED)
    assert batch.shape[1:] == X_BINNED.shape[1:]
    assert np.ptp(batch, axis=1).any()
    assert len(member) > 0
    by_row = [member.scores(X_BINNED[:, [row]]) for row in range(20)]
    assert_allclose(np.hstack(by_row), batch[:, :20], rtol=1e-12, atol=1e-12)


def test_only_the_features_read_matter(member):
    others = np.setdiff1d(range(len(X_BINNED)), member.features_read())
    changed = X_BINNED.copy()
    changed[others] = changed[others, ::-1]
    assert_array_equal(member.scores(changed), member.scores(X_BINNED))


def test_a_merge_gives_the_weighted_sum(member):
    weighted = [(member, 0.3), (member.scaled(2.0), 0.5), (member, 0.2)]
    assert_allclose(total_scores(merged(weighted)), 1.5 * member.scores(X_BINNED), atol=1e-5)


def test_all_the_members_of_one_fold_merge():
    weighted = [(member, 1 / turn) for turn, member in enumerate(LEARNED.values(), 1)]
    expected = sum(weight * member.scores(X_BINNED) for member, weight in weighted)
    assert len(merged(weighted)) < len(weighted)
    assert_allclose(total_scores(merged(weighted)), expected, atol=1e-5)


def test_the_changes_along_permutations_match_brute_force(member):
    permutations, terms = every_permutation(), member.shapley_terms(OWNERS, BACKGROUND, N_PLAYERS)
    changes = sum(term.changes(term.read(ROWS), permutations) for term in terms)
    expected = brute_force_changes([member], permutations)
    assert_allclose(changes[:, :, 1:], expected, atol=1e-3 * np.abs(expected).max())
    assert not changes[:, :, 0].any()


@pytest.mark.parametrize("shared", [[], [1]], ids=["one owner each", "a shared feature"])
def test_the_closed_forms_match_brute_force(member, shared):
    owners, permutations = OWNERS.copy(), every_permutation()
    owners[shared] = -1
    closed, others = member.split_closed_form(owners)
    assert_allclose(total_scores(closed + others), member.scores(X_BINNED), atol=1e-9)
    for part in closed:
        assert not np.isin(shared, part.features_read()).any()
        terms = part.shapley_terms(owners, BACKGROUND, N_PLAYERS)
        changes = brute_force_changes([part], permutations)
        by_player = changes[:, np.arange(len(permutations))[:, None], permutations.ranks]
        values = sum(term.values(term.read(ROWS), SHARES) for term in terms)
        expected = np.average(by_player, axis=1, weights=SHARES[permutations.donors])
        assert_allclose(values, expected, atol=1e-5)


def test_the_saved_form_and_a_pickle_score_the_same(member):
    before, expected, data = pickle.dumps(member.scaled(1.0)), member.scores(X_BINNED), bytearray()
    node = MEMBER.write(member, data)
    loaded = MEMBER.read(node, Reader(data, {"binned": len(X_BINNED), "targets": len(expected)}))
    assert_array_equal(loaded.scores(X_BINNED), expected)
    assert_array_equal(pickle.loads(pickle.dumps(member)).scores(X_BINNED), expected)
    # What a prediction caches stays out of it.
    used = member.scaled(1.0)
    used.scores(X_BINNED[:, :1]), used.scores(X_BINNED)
    assert pickle.dumps(used) == before


def test_the_onnx_graph_scores_the_same(member):
    graph, expected = Graph([]), member.scores(X_BINNED)
    scores = member_scores(member, graph.input("X", np.float32, X_BINNED.shape))
    graph.output("scores", scores, expected.shape)
    (found,) = session_of(graph.model({})).run(None, {"X": X_BINNED})
    assert_allclose(found, expected, rtol=1e-4, atol=1e-4)
