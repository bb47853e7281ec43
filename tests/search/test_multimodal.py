from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from elmx import search
from elmx._members import shortlist

OPTIMA = np.array([[3, 2], [-2.805, 3.131], [-3.779, -3.283], [3.584, -1.848]]) / 5


def himmelblau(points):
    """Four minima, tilted so that their depths differ a little."""
    a, b = 5 * points.T
    return (a * a + b - 11) ** 2 + (a + b * b - 7) ** 2 + 0.01 * a


def distances_to_optima(found):
    return np.linalg.norm(found.population[:, None] - OPTIMA, axis=2).min(axis=0)


@pytest.mark.parametrize("seed", range(5))
def test_it_ends_with_a_point_at_each_optimum_and_plain_lea_does_not(seed):
    run = partial(search.minimize, himmelblau, 2, moves="additive", n_iter=40, random_state=seed)
    found = run(search="multimodal")
    assert distances_to_optima(found).max() < 0.02
    assert distances_to_optima(run(search="lea")).max() > 0.1
    listed = found.population[shortlist(found.fitness, found.niches, 20)]
    assert np.linalg.norm(listed[:, None] - OPTIMA, axis=2).min(axis=0).max() < 0.02


@pytest.mark.parametrize("moves", ["subtractive", "additive"])
@pytest.mark.parametrize("size", [1, 2, 3, 17, 100])
def test_the_budget_the_box_and_the_best_are_kept(size, moves):
    calls = []

    def counted(points):
        calls.append(len(points))
        assert np.abs(points).max() <= 1
        return np.where(points[:, 0] > 0.9, np.nan, himmelblau(points))

    found = search.minimize(
        counted, 2, search="multimodal", population_size=size, moves=moves, random_state=size
    )
    assert calls == [size] * 21
    assert_array_equal(found.fitness, np.nan_to_num(counted(found.population), nan=np.inf))
    assert_array_equal(found.history["best"], np.minimum.accumulate(found.history["best"]))


def test_niches_that_stall_go_to_the_archive_and_start_afresh(rng):
    start = rng.uniform(-1, 1, (20, 30))
    steps = search.multimodal(lambda p: np.ones(len(p)), start, np.zeros(20), 12, rng, n_niches=4)
    *_, (population, fitness, niches) = steps
    assert_array_equal(np.sort(niches[fitness == 0]), [4, 5, 6, 7])
    assert_array_equal(np.isin(population, start).all(axis=1), fitness == 0)


def test_the_shortlist_takes_each_niches_fittest_in_turn():
    fitness, niches = np.array([1, 2, 3, 9, 8, np.inf, 7]), np.array([5, 5, 5, 0, 0, 1, -2])
    for size, expected in [(2, [0, 6]), (4, [0, 1, 4, 6]), (6, [0, 1, 2, 3, 4, 6])]:
        assert_array_equal(shortlist(fitness, niches, size), expected)
    assert_array_equal(shortlist(fitness, None, 4), [0, 1, 2, 6])


def test_bad_settings():
    for settings, message in [({"n_niches": 101}, "at most the 100"), ({"radius": 0}, "radius")]:
        with pytest.raises(ValueError, match=message):
            search.minimize(himmelblau, 2, search=partial(search.multimodal, **settings))
    with pytest.raises(ValueError, match="niches must be 100 integers"):
        search.minimize(
            himmelblau, 2, search=lambda _, points, fitness, *__: [(points, fitness, 0)]
        )
