"""From the user's `monotonic_cst` and `interaction_cst` to what the engine takes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

import numpy as np

from elmx._auto.data.interactions import Interactions
from elmx._typing import Int32Array
from elmx.preprocessing._table_encoder import chosen_columns

_MOST_COLUMNS = {"no_interactions": 1, "pairwise": 2}


def monotone_signs(constraints: Any, names: list[str]) -> Int32Array:
    """One sign for each column, from `monotonic_cst`."""
    signs = np.zeros(len(names), np.int32)
    if constraints is None:
        return signs
    # A pandas Series that is indexed by names need not be in the columns' order.
    if hasattr(constraints, "keys") and all(isinstance(key, str) for key in constraints.keys()):  # noqa: SIM118
        constraints = dict(constraints)
    if isinstance(constraints, Mapping):
        for key in constraints:
            if isinstance(key, Integral) and str(key) in names and names.index(str(key)) != key:
                raise ValueError(
                    f"monotonic_cst has {key}, which could be a position or the name of another "
                    f'column. Write the name as "{key}", or list a sign for each column.'
                )
    else:
        if np.shape(constraints) != (len(names),):
            raise ValueError(
                f"monotonic_cst must be a dict, or have one entry for each of the {len(names)} "
                f"columns of X; got {constraints!r}."
            )
        constraints = dict(enumerate(constraints))
    for key, sign in constraints.items():
        (position,) = chosen_columns("monotonic_cst", [key], names)
        if isinstance(sign, str) or sign not in (-1, 0, 1):
            raise ValueError(
                f"monotonic_cst must be 1, -1 or 0 for each column; got {sign!r} for {key!r}."
            )
        signs[position] = sign
    return signs


def _is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | Mapping)


def allowed_interactions(constraints: Any, names: list[str]) -> Interactions | None:
    if constraints is None:
        return None
    if isinstance(constraints, str) and constraints in _MOST_COLUMNS:
        return Interactions(np.ones((1, len(names)), bool), _MOST_COLUMNS[constraints])
    if not (_is_list(constraints) and all(map(_is_list, constraints))):
        raise ValueError(
            'interaction_cst must be "no_interactions", "pairwise", or a list of lists of columns; '
            f"got {constraints!r}."
        )
    groups = np.zeros((len(constraints) + 1, len(names)), bool)
    for group, columns in zip(groups, constraints, strict=False):
        group[list(chosen_columns("interaction_cst", list(columns), names))] = True
    groups[-1] = ~groups.any(axis=0)
    return Interactions(groups, len(names))
