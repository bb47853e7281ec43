from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from elmx import aggregation, readout, selection
from elmx._kernels import greedy


def min_max(values):
    span = max(values) - min(values)
    return [(v - min(values)) / span if span > 1e-11 else 0.5 for v in values]


def plain_select(rule, outputs, y, n_members, coef_norms, fit_norms):
    """The rules as the method describes them, one candidate at a time."""
    labelled = y.ndim == 1
    residuals = outputs - (np.eye(outputs.shape[2])[y] if labelled else y)
    labels = outputs.argmax(axis=2)
    left = sorted(range(len(outputs)), key=lambda c: (coef_norms[c], c))
    if rule in ("beta_norm", "f_norm"):
        return sorted(left, key=lambda c: fit_norms[c] * (rule == "f_norm"))[:n_members]

    def performance(members):
        if not labelled:
            return -np.sqrt(np.mean(residuals[members].mean(axis=0) ** 2))
        ballots = [Counter(row) for row in labels[members].T]
        return np.mean([min(votes, key=lambda k: (-votes[k], k)) for votes in ballots] == y)

    def contrast(c, m):
        if rule == "f_complementary":
            return np.sum((outputs[c] - outputs[m]) ** 2) / (
                residuals[c].var() + residuals[m].var()
            )
        if labelled:
            return np.mean(labels[c] != labels[m])
        return (1 - np.corrcoef(residuals[c].ravel(), residuals[m].ravel())[0, 1]) / 2

    chosen = []
    for _ in range(n_members):
        merit = [performance([*chosen, c]) for c in left]
        if rule != "greedy_validation":
            apart = [np.mean([contrast(c, m) for m in chosen]) if chosen else 0.5 for c in left]
            apart = min_max(apart) if rule == "f_complementary" else apart
            merit = 0.5 * np.array(min_max(merit)) + 0.5 * np.array(apart)
        chosen.append(left.pop(next(i for i, m in enumerate(merit) if m > max(merit) - 1e-11)))
    return chosen


def random_pool(seed, labelled):
    """A pool with repeated candidates and norms, and few rows, so that ties are common."""
    rng = np.random.default_rng(seed)
    n, k = rng.integers(4, 30), rng.integers(1 + labelled, 5)
    y = rng.integers(k, size=n) if labelled else rng.normal(size=(n, k))
    distinct = (np.eye(k)[y] if labelled else y) + rng.normal(0.1, 0.7, size=(8, n, k))
    return distinct[rng.integers(8, size=12)], y, *rng.integers(1, 4, (2, 12))


@pytest.mark.parametrize("rule", selection.RULES)
@pytest.mark.parametrize("labelled", [False, True])
def test_rules_match_a_plain_version_ties_included(rule, labelled):
    for seed in range(40):
        outputs, y, norms, fits = random_pool(seed, labelled)
        size = 1 + seed % 12
        found = selection.select(rule, outputs, y, size, coef_norms=norms, fit_norms=fits)
        assert list(found) == plain_select(rule, outputs, y, size, norms, fits), seed


@pytest.mark.parametrize("rule", ["greedy_validation", "greedy_complementary", "f_complementary"])
@pytest.mark.parametrize("labelled", [False, True])
def test_weights_equal_repeated_rows(rng, rule, labelled):
    outputs, y, *_ = random_pool(3, labelled)
    counts = rng.integers(0, 4, len(y))
    assert_array_equal(
        selection.select(rule, outputs, y, 6, sample_weight=counts),
        selection.select(rule, outputs.repeat(counts, axis=1), y.repeat(counts, axis=0), 6),
    )


@pytest.mark.parametrize("rule", ["greedy_validation", "greedy_complementary", "f_complementary"])
def test_perfect_candidates_have_no_variance_and_are_still_chosen(rule):
    y = np.arange(5.0)
    assert sorted(selection.select(rule, [y + 1, y, y], y, 3)) == [0, 1, 2]
    assert selection.select(rule, [y + 1, y, y], y, 1) == [1]


def test_growing_with_replacement_finds_the_best_shares():
    residuals = np.array([[1.0], [-2.0], [5.0]])
    assert list(greedy.grow(greedy.Averaging(residuals @ residuals.T), 3, replace=True)) == [
        0,
        1,
        0,
    ]


def test_divergence_is_symmetric_and_zero_on_the_diagonal(rng):
    outputs, y = rng.normal(size=(6, 40, 2)), rng.normal(size=(40, 2))
    D = selection.divergences(outputs, y)
    assert_array_equal(D, D.T)
    assert_array_equal(np.diag(D), 0)
    variances = (outputs - y).var(axis=(1, 2))
    assert_allclose(D[1, 4], np.sum((outputs[1] - outputs[4]) ** 2) / (variances[1] + variances[4]))


def test_divergence_is_half_the_fisher_form_for_a_shared_layer_and_variance(rng):
    H, y = rng.normal(size=(50, 6)), rng.normal(size=50)
    H -= H.mean(axis=0)
    # Two fits on opposite sides of the optimum have the same residual variance.
    first, second = readout.least_squares(H, y) + np.outer([1, -1], rng.normal(size=6))
    form = selection.fisher_distance(H, first, second, np.var(H @ first - y))
    assert_allclose(selection.divergences([H @ first, H @ second], y)[0, 1], form / 2)


def test_f_norm_keeps_the_worst_training_fits(rng):
    T = rng.normal(size=(60, 2))
    fits = np.array([H @ readout.least_squares(H, T) for H in rng.normal(size=(8, 60, 9))])
    norms, errors = np.linalg.norm(fits, axis=(1, 2)), np.linalg.norm(T - fits, axis=(1, 2))
    assert_allclose(norms**2, np.sum(T**2) - errors**2)
    assert_array_equal(
        selection.select("f_norm", None, None, 3, fit_norms=norms), np.argsort(-errors)[:3]
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("greedy", np.ones((3, 4)), np.ones(4), 2), "'beta_norm', 'greedy_validation'"),
        (("greedy_validation", np.ones((3, 4)), np.ones(4), 4), "at most the 3"),
        (("greedy_validation", np.ones((3, 4)), np.ones(5), 2), "shape"),
        (("greedy_validation", np.full((3, 4), np.nan), np.ones(4), 2), "NaN"),
        (("greedy_validation", np.ones((3, 4, 2)), [0, 1, 2, 0], 2), "class indices"),
        (("beta_norm", np.ones((3, 4)), np.ones(4), 2), "needs coef_norms"),
        (("f_norm", np.ones((3, 4)), np.ones(4), 2), "needs fit_norms"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        selection.select(*arguments)


def test_aggregation():
    assert_array_equal(aggregation.mean([[1, 2], [3, 6]]), [2, 4])
    assert list(aggregation.vote([["b", "c", "c"], ["b", "a", "b"], ["a", "c", "a"]])) == list(
        "bca"
    )
    with pytest.raises(ValueError, match="shape"):
        aggregation.vote([1, 2])


@pytest.mark.parametrize(
    "answer", [None, [0], [0, 0], [0, 3], [-1, 0], [0.0, 1.0], [True, False], [[0, 1]], "ab"]
)
def test_a_users_rule_must_return_different_indices(answer):
    with pytest.raises(ValueError, match="2 different integers from 0 to 2"):
        selection.select(lambda *_: answer, np.eye(3), np.ones(3), 2)


def test_a_users_rule_gets_the_weights_if_it_asks():
    def heaviest(outputs, y, n_members, sample_weight=None):
        return [sample_weight.argmax()]

    for rule, expected in [(heaviest, [2]), (lambda outputs, y, n_members: [1], [1])]:
        chosen = selection.select(rule, np.eye(3), np.ones(3), 1, sample_weight=[1, 1, 5])
        assert_array_equal(chosen, expected)
