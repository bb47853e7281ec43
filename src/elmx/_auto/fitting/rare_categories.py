"""Joins the categories of too few rows to the unseen one, so that nothing is stored for them."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from elmx._auto.data.problem import Problem
from elmx._typing import Indices


def without_rare_categories(problem: Problem) -> tuple[Problem, list[Indices]]:
    """With the other categories numbered anew. Also each column's counts, by its old codes."""
    n = len(problem.columns) - problem.structure.n_validation
    codes, counts = problem.columns.codes.copy(), []
    for line, size in zip(codes, problem.roles.n_categories, strict=True):
        counts.append(np.bincount(line[:n] + 1, minlength=size + 1)[1:])
        is_kept = counts[-1] >= problem.fewest_rows
        if not is_kept.all():
            line[:] = np.append(np.where(is_kept, is_kept.cumsum() - 1, -1), -1)[line]
    # A column keeps one category, if only an empty one.
    sizes = [max(np.count_nonzero(own >= problem.fewest_rows), 1) for own in counts]
    roles = replace(problem.roles, n_categories=np.array(sizes, np.intp))
    return replace(problem, columns=replace(problem.columns, codes=codes), roles=roles), counts
