"""Runs a search: the first population, the history and the progress bar."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from tqdm import tqdm

from elmx._typing import Floats, Indices
from elmx._utils.validation import check_count, check_option, make_rng, require_memory
from elmx.search._generators import Objective, Search, genetic, random_search
from elmx.search._lotus import MOVE_SIGNS, lea
from elmx.search._multimodal import multimodal
from elmx.search._screening import Screen, ScreenedObjective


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
    niches : ndarray of shape (population_size,) or None
        A number for each candidate's niche, if the search has niches.
    """

    population: Floats
    fitness: Floats
    history: dict[str, Floats]
    niches: Indices | None = None


def resolve_search(search: str | Search, moves: str) -> Search:
    check_option("moves", moves, MOVE_SIGNS)
    if callable(search):
        return search
    named: dict[str, Search] = {
        "lea": partial(lea, moves=moves),
        "multimodal": partial(multimodal, moves=moves),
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


def _as_niches(values: Any, n: int) -> Indices:
    niches = np.asarray(values)
    if niches.shape != (n,) or niches.dtype.kind not in "iu":
        raise ValueError(f"A search's niches must be {n} integers, one per candidate.")
    return niches.astype(np.intp)


def minimize(
    objective: Objective,
    n_dims: int,
    *,
    search: str | Search = "lea",
    population_size: int = 100,
    n_iter: int = 20,
    moves: str = "subtractive",
    screens: Sequence[Screen] = (),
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
    search : {"lea", "multimodal", "random", "genetic"} or generator function, default="lea"
    population_size, n_iter : int
        The built-in searches score ``population_size · (n_iter + 1)`` candidates.
    moves : {"subtractive", "additive"}
        The sign of LEA's moves.
    screens : list of Screen, optional
        Cheap estimates of the objective, cheapest first. `lea` and `multimodal` then score only
        the proposals that might beat their parents, so they can miss a few that would.
    random_state : int, Generator, RandomState or None
    verbose : int
        If not 0, show a progress bar.

    Returns
    -------
    SearchResult

    Examples
    --------
    This objective is 0 at −0.5 and at 0.5, and the multimodal search finds both.

    >>> from elmx.search import minimize
    >>> def wells(points):
    ...     return (points[:, 0] ** 2 - 0.25) ** 2
    >>> found = minimize(wells, n_dims=1, search="multimodal", moves="additive", random_state=0)
    >>> sorted(set(found.population[found.fitness < 1e-4, 0].round(1).tolist()))
    [-0.5, 0.5]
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

    def checked(screen: Screen) -> Screen:
        return Screen(lambda c: _as_fitness(screen.estimate(c), len(c), "A screen"), screen.cost)

    screened = ScreenedObjective(score, [*map(checked, screens)])
    niches = None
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
        for generation in generate(screened, population, fitness, n_iter, rng):
            if not isinstance(generation, tuple) or np.shape(generation[0]) != population.shape:
                raise ValueError(
                    "A search must yield (population, fitness), with a population of shape "
                    f"{population.shape}."
                )
            population = np.asarray(generation[0], dtype=np.float64)
            fitness = _as_fitness(generation[1], population_size, "A search")
            niches = _as_niches(generation[2], population_size) if len(generation) > 2 else None
            record(fitness)
    finally:
        if bar is not None:
            bar.close()
    history = {"best": np.array(best), "mean": np.array(means)}
    return SearchResult(population, fitness, history, niches)
