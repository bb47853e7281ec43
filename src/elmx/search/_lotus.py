"""The Lotus Effect Algorithm: its schedule and random draws. The moves are a kernel."""

from __future__ import annotations

import math

import numpy as np

from elmx._kernels import lotus
from elmx._typing import Floats
from elmx._utils.validation import check_option
from elmx.search._generators import Generations, Objective

MOVE_SIGNS = {"subtractive": -1.0, "additive": 1.0}

_FLIGHT_PROBABILITY = 0.05
_LEVY_INDEX = 1.5
_MANTEGNA_SIGMA = (
    math.gamma(1 + _LEVY_INDEX)
    * math.sin(math.pi * _LEVY_INDEX / 2)
    / (math.gamma((1 + _LEVY_INDEX) / 2) * _LEVY_INDEX * 2 ** ((_LEVY_INDEX - 1) / 2))
) ** (1 / _LEVY_INDEX)


def _levy_flights(shape: tuple[int, int], rng: np.random.Generator) -> Floats:
    numerators, denominators = rng.standard_normal((2, *shape))
    return 0.01 * _MANTEGNA_SIGMA * numerators / np.abs(denominators) ** (1 / _LEVY_INDEX)


def lea(
    objective: Objective,
    population: Floats,
    fitness: Floats,
    n_iter: int,
    rng: np.random.Generator,
    *,
    moves: str = "subtractive",
) -> Generations:
    """The Lotus Effect Algorithm. Each candidate makes one proposal, kept only if fitter.

    ``moves="subtractive"`` follows the LEA-EELM paper, and ``"additive"`` the original.
    """
    check_option("moves", moves, MOVE_SIGNS)
    population, fitness = np.array(population, np.float64, order="C"), np.asarray(fitness)
    if population.ndim != 2 or fitness.shape != population.shape[:1]:
        raise ValueError("population must have one row for each value of fitness.")
    size, n_dims = len(population), int(population.shape[1])
    steps, velocities = np.zeros((2, size, n_dims))
    for t in range(1, n_iter + 1):
        progress = t / n_iter
        swarm = max(0.0, 0.1 - 0.2 * progress)
        separation, alignment, cohesion, food = 2 * rng.random(4)
        coefficients = {
            "separation": separation * swarm,
            "alignment": alignment * swarm,
            "cohesion": cohesion * swarm,
            "food": food,
            "enemy": swarm,
            "inertia": 0.9 - 0.5 * progress,
            "radius": 2 * math.exp(-((4 * progress) ** 2)),
            "sign": MOVE_SIGNS[moves],
        }
        flying = rng.random(size) < _FLIGHT_PROBABILITY
        proposals = lotus.propose(
            population,
            int(fitness.argmin()),
            int(fitness.argmax()),
            coefficients,
            np.where(flying, flying.cumsum() - 1, -1),
            _levy_flights((int(flying.sum()), n_dims), rng),
            rng.random(size) if 2 * t > n_iter else None,
            steps,
            velocities,
        )
        scores = objective(proposals)
        fitter = scores < fitness
        population = population.copy()
        population[fitter] = proposals[fitter]
        fitness = np.where(fitter, scores, fitness)
        yield population, fitness
