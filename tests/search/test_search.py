import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from elmx import search
from elmx.search._lotus import _levy_flights


def bowl(candidates):
    return np.sum((candidates - 0.3) ** 2, axis=1)


def plain_lea(x, n_iter, rng, sign):
    """Yields each iteration's proposals, following the method's text candidate by candidate."""
    fitness, size = bowl(x), len(x)
    steps, velocities = np.zeros_like(x), np.zeros_like(x)
    for t in range(1, n_iter + 1):
        inertia, k = 0.9 - 0.5 * t / n_iter, max(0, 0.1 - 0.2 * t / n_iter)
        s, a, c, f = 2 * rng.random(4) * [k, k, k, 1]
        flying = rng.random(size) < 0.05
        flights = iter(_levy_flights((flying.sum(), x.shape[1]), rng))
        pulls = rng.random(size) if t > n_iter / 2 else None
        best, worst, old, y = x[fitness.argmin()], x[fitness.argmax()], steps.copy(), x.copy()
        for i in range(size):
            m, v = np.delete(x, i, 0).mean(axis=0), np.delete(old, i, 0).mean(axis=0)
            step = s * (x[i] - m) + a * v + c * (m - x[i]) + f * (best - x[i]) + k * (worst + x[i])
            steps[i] = 0 if flying[i] else np.clip(step + inertia * old[i], -0.2, 0.2)
            y[i] += sign * (next(flights) * x[i] if flying[i] else steps[i])
            y[i] += 2 * math.exp(-((4 * t / n_iter) ** 2)) * (y[i] - best)
            if pulls is not None:
                velocities[i] = 0.1 * velocities[i] + pulls[i] * (best - y[i])
                y[i] += sign * velocities[i]
        y = np.clip(y, -1, 1)
        yield y
        x, fitness = np.where((bowl(y) < fitness)[:, None], y, x), np.minimum(bowl(y), fitness)


@pytest.mark.parametrize(("moves", "sign"), [("subtractive", -1), ("additive", 1)])
def test_lea_proposals_match_a_plain_version(rng, moves, sign):
    start, seen = rng.uniform(-1, 1, (30, 7)), []

    def spy(candidates):
        seen.append(candidates)
        return bowl(candidates)

    list(search.lea(spy, start, bowl(start), 9, np.random.default_rng(1), moves=moves))
    assert_allclose(seen, list(plain_lea(start, 9, np.random.default_rng(1), sign)), atol=1e-9)


def test_levy_flights_have_mantegnas_scale_and_tail(rng):
    u, v = rng.normal(size=(2, 200_000))
    expected = np.quantile(abs(0.01 * 0.6966 * u / abs(v) ** (2 / 3)), [0.5, 0.99])
    assert_allclose(np.quantile(abs(_levy_flights((200, 1000), rng)), [0.5, 0.99]), expected, 0.06)


@pytest.mark.parametrize("name", ["lea", "random", "genetic"])
def test_searches_improve_within_the_box_and_the_budget(name):
    calls = []

    def counted(candidates):
        calls.append(len(candidates))
        assert np.abs(candidates).max() <= 1
        return bowl(candidates)

    found = search.minimize(counted, 4, search=name, moves="additive", random_state=0)
    assert calls == [100] * 21
    assert_array_equal(found.fitness, bowl(found.population))
    for values in found.history.values():
        assert len(values) == 21
        assert (np.diff(values) <= 0).all()
    assert found.history["best"][-1] == found.fitness.min() < found.history["best"][0] / 2


def test_lea_keeps_a_proposal_only_if_strictly_fitter():
    def run(n_iter):
        return search.minimize(lambda c: np.ones(len(c)), 3, n_iter=n_iter, random_state=0)

    assert_array_equal(run(5).population, run(0).population)


@pytest.mark.parametrize("broken", [np.nan, -np.inf])
def test_values_that_are_not_finite_count_as_infinite(broken):
    found = search.minimize(lambda c: np.where(c[:, 0] < 0, broken, bowl(c)), 2, random_state=0)
    assert found.population[found.fitness.argmin(), 0] >= 0
    assert np.isfinite(found.history["mean"]).all()


def test_a_population_of_one():
    assert search.minimize(bowl, 3, population_size=1, random_state=0).population.shape == (1, 3)


def test_bad_objectives_and_searches():
    with pytest.raises(ValueError, match="objective must give 100 values"):
        search.minimize(np.sum, 2)
    with pytest.raises(ValueError, match=r"yield \(population, fitness\)"):
        search.minimize(bowl, 2, search=lambda objective, population, *_: [population])
    with pytest.raises(ValueError, match="'lea', 'multimodal', 'random' or 'genetic'"):
        search.minimize(bowl, 2, search="lotus")
