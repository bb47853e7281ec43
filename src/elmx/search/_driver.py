"""Runs a search: the first population, the history and the progress bar."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from tqdm import tqdm

from elmx._typing import Floats
from elmx._utils.validation import check_count, check_option, make_rng, require_memory
from elmx.search._generators import Objective, Search, genetic, random_search
from elmx.search._lotus import MOVE_SIGNS, lea


@dataclass(frozen=True)
class SearchResult:
    """The last population of a search.

    Attributes
    ----------
    population : ndarray of shape (population_size, n_dims)
    fitness : ndarray of shape (population_size,)
        Lower is better.
    history : dict
        ``"best"`` and ``"mean"`` fitness, of the first population and after each iteration.
        The mean leaves out candidates that could not be scored.
    """

    population: Floats
    fitness: Floats
    history: dict[str, Floats]


def resolve_search(search: str | Search, moves: str) -> Search:
    check_option("moves", moves, MOVE_SIGNS)
    if callable(search):
        return search
    named: dict[str, Search] = {
        "lea": partial(lea, moves=moves),
        "random": random_search,
        "genetic": genetic,
    }
    check_option("search, unless it is a function,", search, named)
    return named[search]


def _as_fitness(values: Any, n: int, source: str) -> Floats:
    fitness = np.asarray(values, dtype=np.float64)
    if fitness.shape != (n,):
        raise ValueError(
            f"{source} must give {n} values, one per candidate; got shape {fitness.shape}."
        )
    return np.where(np.isfinite(fitness), fitness, np.inf)


def minimize(
    objective: Objective,
    n_dims: int,
    *,
    search: str | Search = "lea",
    population_size: int = 100,
    n_iter: int = 20,
    moves: str = "subtractive",
    random_state: Any = None,
    verbose: int = 0,
) -> SearchResult:
    """Minimise `objective` over [−1, 1]ⁿ, from a uniformly drawn population.

    Parameters
    ----------
    objective : callable
        Maps an array of shape (candidates, n_dims) to one value per candidate. A value that
        is not finite counts as +∞.
    n_dims : int
        The length of a candidate.
    search : {"lea", "random", "genetic"} or generator function
    population_size, n_iter : int
        The built-in searches score ``population_size · (n_iter + 1)`` candidates.
    moves : {"subtractive", "additive"}
        The sign of LEA's moves.
    random_state : int, Generator, RandomState or None
    verbose : int
        If not 0, show a progress bar.
    """
    check_count("n_dims", n_dims)
    check_count("population_size", population_size)
    check_count("n_iter", n_iter, least=0)
    generate, rng = resolve_search(search, moves), make_rng(random_state)
    require_memory(8 * int(population_size) * int(n_dims), f"A population of {population_size:,}")

    def score(candidates: Floats) -> Floats:
        candidates = np.asarray(candidates, dtype=np.float64)
        if candidates.ndim != 2 or candidates.shape[1] != n_dims or not len(candidates):
            raise ValueError(
                f"Candidates must have shape (count, {n_dims}); got {candidates.shape}."
            )
        return _as_fitness(objective(candidates), len(candidates), "The objective")

    best: list[float] = []
    means: list[float] = []

    def record(fitness: Floats) -> None:
        best.append(fitness.min())
        means.append(fitness[np.isfinite(fitness)].mean() if np.isfinite(best[-1]) else np.inf)
        if bar is not None:
            bar.set_postfix(best=f"{best[-1]:.4g}", refresh=False)
            bar.update()

    bar = tqdm(total=n_iter + 1, desc="search") if verbose else None
    try:
        population = rng.uniform(-1, 1, (population_size, n_dims))
        fitness = score(population)
        record(fitness)
        for generation in generate(score, population, fitness, n_iter, rng):
            if not isinstance(generation, tuple) or np.shape(generation[0]) != population.shape:
                raise ValueError(
                    "A search must yield (population, fitness), with a population of shape "
                    f"{population.shape}."
                )
            population = np.asarray(generation[0], dtype=np.float64)
            fitness = _as_fitness(generation[1], population_size, "A search")
            record(fitness)
    finally:
        if bar is not None:
            bar.close()
    return SearchResult(population, fitness, {"best": np.array(best), "mean": np.array(means)})
