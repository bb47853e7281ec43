import numpy as np
import pytest
from numpy.testing import assert_array_equal

from elmx.search import Screen, minimize


def bowl(points):
    return np.sum(points**2, axis=1)


def rough_bowl(points):
    return 3 * bowl(points) * (1 + 0.03 * np.sin(1000 * points[:, 0]))


class Counted:
    def __init__(self, function):
        self.function, self.counts = function, []

    def __call__(self, points):
        self.counts.append(len(points))
        return self.function(points)


def run(*estimates, cost=0.1, **settings):
    objective, screens = Counted(bowl), [Screen(estimate, cost) for estimate in estimates]
    found = minimize(objective, 60, screens=screens, random_state=0, **settings)
    assert_array_equal(found.fitness, bowl(found.population))
    return found, sum(objective.counts)


@pytest.mark.parametrize("search", ["lea", "multimodal"])
def test_a_good_screen_spares_most_scores_and_loses_nothing(search):
    found, n_scored = run(rough_bowl, search=search)
    assert_array_equal(found.population, run(search=search)[0].population)
    assert n_scored < 800


def test_a_later_screen_sees_only_what_passed_the_earlier():
    first, second = Counted(rough_bowl), Counted(bowl)
    run(first, second, cost=0.01)
    assert sum(second.counts[1:]) < sum(first.counts[1:]) / 4


@pytest.mark.parametrize("value", [1.0, np.nan, np.inf, -1.0, 0.0])
def test_a_screen_that_tells_nothing_is_dropped_at_once(value):
    useless = Counted(lambda points: np.full(len(points), value))
    found, n_scored = run(useless)
    assert (useless.counts, n_scored) == ([100, 100], 2100)
    assert_array_equal(found.population, run()[0].population)


def test_screening_stops_where_it_costs_too_much_or_many_proposals_win():
    for settings, most_calls in [({"cost": 2.0}, 2), ({"moves": "additive"}, 12)]:
        run(estimate := Counted(rough_bowl), **settings)
        assert len(estimate.counts) <= most_calls


def test_a_small_population_cannot_set_a_margin_and_is_not_screened():
    assert run(rough_bowl, population_size=10)[1] == 210


def test_bad_screens():
    with pytest.raises(ValueError, match="A screen must give 100 values"):
        run(np.sum)
    with pytest.raises(ValueError, match="cost must be"):
        Screen(bowl, -1)
