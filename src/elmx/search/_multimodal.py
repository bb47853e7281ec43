"""LEA in niches that evolve apart, so that a search keeps several optima."""

from __future__ import annotations

import numpy as np

from elmx._typing import Floats, Indices
from elmx._utils.parallel import even_slices
from elmx._utils.validation import check_count, check_number
from elmx.search._generators import NichedGenerations, Objective
from elmx.search._lotus import Swarm, checked_population
from elmx.search._screening import Replacement

_NICHE_SIZE = 8
_FIRST_STEP = 0.07
# Until then LEA's growth step throws proposals far away, and no niche can be expected to improve.
_SETTLED = 1 / 3


class _Niche:
    """Some rows of the population, and what they carry from one iteration to the next."""

    def __init__(self, members: slice, n_dims: int, moves: str) -> None:
        self.members, self.swarm = members, Swarm(members.stop - members.start, n_dims, moves)
        self.idle, self.step = 0, _FIRST_STEP

    def propose(
        self, population: Floats, fitness: Floats, progress: float, rng: np.random.Generator
    ) -> Floats:
        own, own_fitness = population[self.members], fitness[self.members]
        proposals = self.swarm.propose(own, own_fitness, progress, rng)
        # By now LEA's step leaves the best where it is, so it tries a random step of its own.
        if progress > 0.5:
            best = own_fitness.argmin()
            proposals[best] = np.clip(rng.normal(own[best], self.step), -1, 1)
        return proposals

    def record(self, improved: bool, progress: float) -> None:
        self.idle = 0 if improved or progress < _SETTLED else self.idle + 1
        if progress > 0.5:
            self.step *= 1.2 if improved else 0.75


def _distances(points: Floats, others: Floats) -> Floats:
    """Between each pair, as the root mean square over the coordinates."""
    squares = np.add.outer(*(np.einsum("ij,ij->i", each, each) for each in (points, others)))
    return np.sqrt(np.maximum(squares - 2 * points @ others.T, 0) / points.shape[1])


def _grouped(population: Floats, fitness: Floats, parts: list[slice]) -> Indices:
    """An order in which each part is a seed and candidates near it.

    The seeds are those farthest from any fitter candidate, which marks the top of a basin.
    """
    order = np.argsort(fitness, kind="stable")
    distances = _distances(population[order], population[order])
    to_fitter = np.where(np.tri(len(order), k=-1, dtype=bool), distances, np.inf).min(axis=1)
    seeds = np.argsort(-to_fitter, kind="stable")[: len(parts)]
    distances[:, seeds] = np.inf
    groups = [[seed] for seed in seeds]
    for size in range(1, max(part.stop - part.start for part in parts)):
        for group, part in zip(groups, parts, strict=True):
            if size < part.stop - part.start:
                group.append(distances[group[0]].argmin())
                distances[:, group[-1]] = np.inf
    return order[np.concatenate(groups)]


def _distinct(points: Floats, fitness: Floats, radius: float) -> Indices:
    """The points with no fitter one of those within `radius`, from the fittest on."""
    near = _distances(points, points) < radius
    kept, free = [], np.ones(len(points), bool)
    for i in np.argsort(fitness, kind="stable"):
        if free[i]:
            kept.append(i)
            free &= ~near[i]
    return np.array(kept, np.intp)


def multimodal(
    objective: Objective,
    population: Floats,
    fitness: Floats,
    n_iter: int,
    rng: np.random.Generator,
    *,
    moves: str = "subtractive",
    n_niches: int | None = None,
    radius: float = 0.05,
) -> NichedGenerations:
    """LEA in niches, each of which moves around its own best candidate.

    A niche that has stopped improving puts its best in an archive, and starts afresh from random
    points. So does the weaker of two that meet. The search scores as many candidates as `lea`.
    The design is ours: the LEA-EELM paper names such a search, but gives no formulas.

    Parameters
    ----------
    objective, population, fitness, n_iter, rng, moves
        As in `lea`.
    n_niches : int, optional
        By default, one for every eight candidates.
    radius : float, default=0.05
        Two points are at the same optimum if the root mean square of their differences is less.

    Yields
    ------
    population, fitness : ndarray
        After each iteration. The archive has taken the places of the least fit candidates.
    niches : ndarray of shape (population_size,)
        A number for each candidate's niche. Each archived point has one of its own.

    Examples
    --------
    >>> from functools import partial
    >>> from elmx.search import minimize, multimodal
    >>> search = partial(multimodal, moves="additive", n_niches=4)
    >>> found = minimize(lambda x: abs(abs(x[:, 0]) - 0.5), 1, search=search, random_state=0)
    >>> sorted(set(found.population[found.fitness < 0.01, 0].round(1).tolist()))
    [-0.5, 0.5]
    """
    population, fitness = checked_population(population, fitness)
    size, n_dims = population.shape
    check_count("n_niches", n_niches, options=[None])
    check_number("radius", radius)
    if n_niches is not None and n_niches > size:
        raise ValueError(f"n_niches must be at most the {size} candidates; got {n_niches}.")
    parts = even_slices(size, size, n_niches or max(min(size, 2), size // _NICHE_SIZE))
    niches = [_Niche(part, n_dims, moves) for part in parts]
    order = _grouped(population, fitness, parts)
    population, fitness = population[order], fitness[order].astype(np.float64)
    labels = np.repeat(np.arange(len(parts)), [part.stop - part.start for part in parts])
    replacement = Replacement(objective, population)
    archive, archive_fitness = population[:0], fitness[:0]
    capacity = min(size // 2, size - len(niches))
    patience, spent = max(3, n_iter // 5), np.zeros(len(niches), bool)

    def find_leaders() -> Indices:
        return np.array([part.start + fitness[part].argmin() for part in parts])

    leaders = find_leaders()
    for t in range(1, n_iter + 1):
        archive = np.concatenate([archive, population[leaders[spent]]])
        archive_fitness = np.append(archive_fitness, fitness[leaders[spent]])
        proposals = np.empty_like(population)
        for i, own in enumerate(parts):
            if spent[i]:
                population[own] = proposals[own] = rng.uniform(-1, 1, proposals[own].shape)
                fitness[own], niches[i] = np.inf, _Niche(own, n_dims, moves)
            else:
                proposals[own] = niches[i].propose(population, fitness, t / n_iter, rng)
        before = fitness[leaders]
        population, fitness = replacement.keep_fitter(proposals, population, fitness)
        leaders = find_leaders()

        points = np.concatenate([population[leaders], archive])
        distinct = _distinct(points, np.append(fitness[leaders], archive_fitness), radius)
        kept = distinct[distinct >= len(niches)][:capacity] - len(niches)
        archive, archive_fitness = archive[kept], archive_fitness[kept]
        for i, niche in enumerate(niches):
            niche.record(fitness[leaders[i]] < before[i], t / n_iter)
            spent[i] = (niche.idle >= patience and capacity > 0) or i not in distinct

        followers = np.delete(np.arange(size), leaders)
        replaced = followers[np.argsort(-fitness[followers], kind="stable")[: len(archive)]]
        shown = population.copy(), fitness.copy(), labels.copy()
        shown[0][replaced], shown[1][replaced] = archive, archive_fitness
        shown[2][replaced] = len(niches) + np.arange(len(archive))
        yield shown
