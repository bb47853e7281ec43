"""The Lotus Effect Algorithm: its schedule and random draws. The moves are a kernel."""

from __future__ import annotations

import math

import numpy as np

from elmx._kernels import lotus
from elmx._typing import Floats
from elmx._utils.validation import check_option
from elmx.search._generators import Generations, Objective
from elmx.search._screening import Replacement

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


class Swarm:
    """The steps and pit velocities that `size` candidates carry from one iteration to the next."""

    def __init__(self, size: int, n_dims: int, moves: str) -> None:
        check_option("moves", moves, MOVE_SIGNS)
        self._sign = MOVE_SIGNS[moves]
        self._steps, self._velocities = np.zeros((2, size, n_dims))

    def propose(
        self, population: Floats, fitness: Floats, progress: float, rng: np.random.Generator
    ) -> Floats:
        """One proposal per candidate. `progress` is the iteration's number over their count."""
        size, n_dims = len(population), int(population.shape[1])
        swarming = max(0.0, 0.1 - 0.2 * progress)
        separation, alignment, cohesion, food = 2 * rng.random(4)
        coefficients = {
            "separation": separation * swarming,
            "alignment": alignment * swarming,
            "cohesion": cohesion * swarming,
            "food": food,
            "enemy": swarming,
            "inertia": 0.9 - 0.5 * progress,
            "radius": 2 * math.exp(-((4 * progress) ** 2)),
            "sign": self._sign,
            "longest_step": 0.2,
            "bound": 1.0,
        }
        flying = rng.random(size) < _FLIGHT_PROBABILITY
        return lotus.propose(
            population,
            int(fitness.argmin()),
            int(fitness.argmax()),
            coefficients,
            np.where(flying, flying.cumsum() - 1, -1),
            _levy_flights((int(flying.sum()), n_dims), rng),
            rng.random(size) if progress > 0.5 else None,
            self._steps,
            self._velocities,
        )


def checked_population(population: Floats, fitness: Floats) -> tuple[Floats, Floats]:
    population, fitness = np.array(population, np.float64, order="C"), np.asarray(fitness)
    if population.ndim != 2 or fitness.shape != population.shape[:1]:
        raise ValueError("population must have one row for each value of fitness.")
    return population, fitness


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

    Parameters
    ----------
    objective : callable
        Maps an array of shape (candidates, n_dims) to one value per candidate.
    population : ndarray of shape (population_size, n_dims)
        The first population, in [−1, 1].
    fitness : ndarray of shape (population_size,)
        Its values of the objective. Lower is better.
    n_iter : int
        The number of iterations.
    rng : numpy.random.Generator
    moves : {"subtractive", "additive"}, default="subtractive"
        The sign of the moves: the LEA-EELM paper's, or the original algorithm's.

    Yields
    ------
    population, fitness : ndarray
        After each iteration.

    Examples
    --------
    >>> import numpy as np
    >>> from elmx.search import lea
    >>> def bowl(points):
    ...     return (points**2).sum(axis=1)
    >>> rng = np.random.default_rng(0)
    >>> start = rng.uniform(-1, 1, (30, 2))
    >>> *_, (population, fitness) = lea(bowl, start, bowl(start), 20, rng, moves="additive")
    >>> bool(fitness.min() < 1e-4)
    True
    """
    population, fitness = checked_population(population, fitness)
    swarm = Swarm(len(population), population.shape[1], moves)
    replacement = Replacement(objective, population)
    for t in range(1, n_iter + 1):
        proposals = swarm.propose(population, fitness, t / n_iter, rng)
        population, fitness = replacement.keep_fitter(proposals, population, fitness)
        yield population, fitness
