"""Settles which rows a fit takes, in which order, and which of them belong together."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from elmx._auto import tuning
from elmx._auto.data.duplicates import are_copies, first_rows, near_copies, row_kinds
from elmx._auto.data.problem import Problem
from elmx._typing import Indices

# So many columns of each kind nearly always tell the rows apart.
_SORT_COLUMNS = 32


def _strata(problem: Problem) -> Indices:
    """Each row's class, or its tenth of the first target."""
    if problem.structure.classes is not None:
        return problem.structure.classes
    y = problem.y[0]
    ordered = np.sort(y[:: len(y) // tuning.DUPLICATE_SAMPLE_ROWS + 1])
    return np.searchsorted(ordered[np.arange(1, 10) * len(ordered) // 10], y)


def _without_copies(problem: Problem) -> Problem:
    """Copies become one row with their joint weight. Near copies become a group."""
    structure, strata = problem.structure, _strata(problem)
    keys = [problem.y if structure.classes is None else structure.classes]
    keys += [part for part in (structure.groups, structure.time) if part is not None]
    kinds = row_kinds(problem.columns, np.vstack(keys))
    if are_copies(kinds, problem.columns, strata):
        weights = np.bincount(kinds, problem.weights).astype(np.float64)
        return replace(problem[first_rows(kinds)], weights=weights)
    # The user's own split already says which rows belong together.
    if structure.groups is not None or structure.time is not None or structure.n_validation:
        return problem
    groups = near_copies(problem.columns, strata)
    if groups is not None:
        return replace(problem, structure=replace(structure, groups=groups, has_near_copies=True))
    return replace(problem, structure=replace(structure, kinds=kinds.astype(np.intp)))


def _with_equal_cells(problem: Problem) -> Problem:
    structure = problem.structure
    equal = structure.groups
    if equal is None or not structure.has_near_copies:
        equal = row_kinds(problem.columns, np.empty(0)).astype(np.intp)
    return replace(problem, structure=replace(structure, equal_cells=equal))


def _shuffled(problem: Problem, rng: np.random.Generator) -> Problem:
    order = rng.permutation(len(problem.weights))
    if len(order) <= tuning.SORTED_ROWS:
        # So that the order in which the rows were given cannot matter.
        columns = problem.columns
        keys = [problem.y[:1], columns.codes[:_SORT_COLUMNS], columns.numbers[:_SORT_COLUMNS]]
        order = np.lexsort(np.vstack(keys))[order]
    return problem[order]


def distinct_and_shuffled(problem: Problem, rng: np.random.Generator) -> Problem:
    """Without rows of weight zero or copies. The user's validation rows stay last."""
    n = len(problem.weights)
    validation = np.arange(n - problem.structure.n_validation, n)
    rows = np.flatnonzero(problem.weights[: n - len(validation)])
    own = _shuffled(_without_copies(problem if len(rows) == n else problem[rows]), rng)
    own = _with_equal_cells(own)
    if len(validation):
        given = problem[validation]
        own = own.with_validation(given.columns, given.y, given.weights)
    # First by the largest, so that their sum cannot overflow.
    weights = own.weights / own.weights.max()
    return replace(own, weights=np.maximum(weights / weights.mean(), tuning.LEAST_WEIGHT))
