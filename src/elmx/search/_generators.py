"""Random and genetic search, and the types that all searches share."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np

from elmx._typing import Floats, Indices

Objective: TypeAlias = Callable[[Floats], Floats]
Generations: TypeAlias = Iterator[tuple[Floats, Floats]]
NichedGenerations: TypeAlias = Iterator[tuple[Floats, Floats, Indices]]
Search: TypeAlias = Callable[
    [Objective, Floats, Floats, int, np.random.Generator], Generations | NichedGenerations
]

_CROSSOVER_RATE = 0.8
_MUTATION_RATE = 0.1


def _survivors(
    objective: Objective, population: Floats, fitness: Floats, newcomers: Floats
) -> tuple[Floats, Floats]:
    """The fittest of old and new together. The old win ties."""
    scores = np.concatenate([fitness, objective(newcomers)])
    kept = np.argsort(scores, kind="stable")[: len(population)]
    return np.concatenate([population, newcomers])[kept], scores[kept]


def random_search(
    objective: Objective, population: Floats, fitness: Floats, n_iter: int, rng: np.random.Generator
) -> Generations:
    """Draw a fresh population in each iteration, and keep the fittest seen so far.

    Parameters
    ----------
    objective, population, fitness, n_iter, rng
        As in `lea`.

    Yields
    ------
    population, fitness : ndarray
        After each iteration.

    Examples
    --------
    >>> from elmx.search import minimize, random_search
    >>> found = minimize(lambda x: (x**2).sum(axis=1), 2, search=random_search, random_state=0)
    >>> bool(found.fitness.min() < 0.01)
    True
    """
    for _ in range(n_iter):
        newcomers = rng.uniform(-1, 1, population.shape)
        population, fitness = _survivors(objective, population, fitness, newcomers)
        yield population, fitness


def genetic(
    objective: Objective, population: Floats, fitness: Floats, n_iter: int, rng: np.random.Generator
) -> Generations:
    """Tournaments of two, arithmetic crossover (rate 0.8) and redrawn genes (rate 0.1).

    The fittest of parents and children survive.

    Parameters
    ----------
    objective, population, fitness, n_iter, rng
        As in `lea`.

    Yields
    ------
    population, fitness : ndarray
        After each iteration.

    Examples
    --------
    >>> from elmx.search import genetic, minimize
    >>> found = minimize(lambda x: (x**2).sum(axis=1), 2, search=genetic, random_state=0)
    >>> bool(found.fitness.min() < 0.01)
    True
    """
    size = len(population)
    for _ in range(n_iter):
        first, second = rng.integers(size, size=(2, 2, size))
        mothers, fathers = population[np.where(fitness[first] <= fitness[second], first, second)]
        blend = rng.random((size, 1)) * (rng.random((size, 1)) < _CROSSOVER_RATE)
        children = mothers + blend * (fathers - mothers)
        mutated = rng.random(children.shape) < _MUTATION_RATE
        children[mutated] = rng.uniform(-1, 1, mutated.sum())
        population, fitness = _survivors(objective, population, fitness, children)
        yield population, fitness
