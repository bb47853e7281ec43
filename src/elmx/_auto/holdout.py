"""Which rows are held out. This is settled first, and every later step obeys it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from elmx._kernels.auto.sparse import N_FITS
from elmx._typing import Floats, Indices

# Two of the sparse kernel's fits are for all the training rows, and for the final model.
N_INNER_FOLDS = N_FITS - 2
_HELD_OUT_SHARE = 0.125
_FEWEST_HELD_OUT = 2500
_MOST_HELD_OUT = 20_000
_LATE_SHARE = 0.2


@dataclass(frozen=True)
class Fold:
    """An order of the rows. The first `n_train` train, and the last `n_held_out` are held out.

    Any between those do neither. Every member is fitted twice over: on the training rows, to be
    judged on the held-out ones, and on the first `n_final` rows, to be kept. `inner` numbers
    each training row's fold for cross-fitting. Held-out rows lie in order of group, or of time.
    """

    rows: Indices
    n_train: int
    n_held_out: int
    n_final: int
    inner: Indices

    @property
    def held_out(self) -> slice:
        return slice(len(self.rows) - self.n_held_out, len(self.rows))


@dataclass(frozen=True)
class Structure:
    """What ties the rows together. Each array has an entry per row.

    `groups` and `classes` are codes from 0 up. The last `n_validation` rows are the user's own
    validation set.
    """

    classes: Indices | None = None
    groups: Indices | None = None
    time: Floats | None = None
    n_validation: int = 0

    def __getitem__(self, rows: Indices) -> Structure:
        return replace(self, **{name: part[rows] for name, part in self._arrays().items()})

    def _arrays(self) -> dict[str, Any]:
        return {name: part for name, part in vars(self).items() if isinstance(part, np.ndarray)}

    def with_validation(self, n_rows: int) -> Structure:
        """For more rows at the end. They are held out whatever their class, group or time."""
        longer = {name: np.pad(part, (0, n_rows)) for name, part in self._arrays().items()}
        return replace(self, **longer, n_validation=n_rows)


def _positions(structure: Structure, n: int, rng: np.random.Generator) -> Floats:
    """A place in [0, 1) for each of the shuffled rows, so that any range makes a fair fold."""
    if structure.groups is not None:
        order = rng.permutation(structure.groups.max() + 1)
        sizes = np.bincount(structure.groups)[order]
        middles = np.empty(len(order))
        middles[order] = (sizes.cumsum() - sizes / 2) / n
        return middles[structure.groups]
    if structure.classes is None:
        return (np.arange(n) + 0.5) / n
    # Each class is spread evenly, from an offset of its own so that rare ones do not bunch.
    counts = np.bincount(structure.classes)
    order = np.argsort(structure.classes.astype(np.min_scalar_type(len(counts))), kind="stable")
    ranks = np.empty(n)
    ranks[order] = np.arange(n) - np.repeat(
        counts.cumsum() - counts - rng.random(len(counts)), counts
    )
    return ranks / counts[structure.classes]


def _fold(
    structure: Structure, train: np.ndarray, held_out: np.ndarray, rng: np.random.Generator
) -> Fold:
    first, last = np.flatnonzero(train), np.flatnonzero(held_out)
    if structure.groups is not None:
        last = last[np.argsort(structure.groups[last] * 0.6180339887 % 1, kind="stable")]
    elif structure.time is not None:
        last = last[np.argsort(structure.time[last], kind="stable")]
    rows = np.concatenate([first, np.flatnonzero(~train & ~held_out), last])
    if structure.time is not None and structure.groups is None:
        time = structure.time[first]
        inner = np.searchsorted(
            np.quantile(time, np.arange(1, N_INNER_FOLDS) / N_INNER_FOLDS), time
        )
    else:
        inner = (_positions(structure[first], len(first), rng) * N_INNER_FOLDS).astype(np.intp)
    return Fold(rows, len(first), len(last), len(rows) - structure.n_validation, inner)


def _by_time(structure: Structure, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    time, groups = structure.time, structure.groups
    assert time is not None
    if time.min() == time.max():
        raise ValueError("time has one value only, so there are no later rows to hold out.")
    late = time >= max(
        np.quantile(time, 1 - _LATE_SHARE, method="higher"), time[time > time.min()].min()
    )
    if groups is None:
        return ~late, late
    # Late rows of groups that never train. Groups that are new by then cost no training rows.
    early_rows = np.bincount(groups[~late], minlength=groups.max() + 1)
    chosen = rng.permutation(np.unique(groups[late]))
    chosen = chosen[np.argsort(early_rows[chosen] > 0, kind="stable")]
    cost = early_rows[chosen].cumsum() / early_rows.sum()
    apart = np.isin(groups, chosen[: max(1, np.searchsorted(cost, 0.3))])
    if not (~late & ~apart).any():
        raise ValueError(
            "With both time and groups, some group must have early rows while another has late "
            "ones. Give only one of the two."
        )
    return ~late & ~apart, late & apart


def make_folds(structure: Structure, n: int, n_folds: int, rng: np.random.Generator) -> list[Fold]:
    """Folds of `n` shuffled rows. Those of a short table together hold out every row."""
    if structure.n_validation:
        given = np.arange(n) >= n - structure.n_validation
        return [_fold(structure, ~given, given, rng)]
    if structure.groups is not None and structure.groups.min() == structure.groups.max():
        raise ValueError("groups has one group only, so no group can be held out.")
    if structure.time is not None:
        return [_fold(structure, *_by_time(structure, rng), rng)]
    positions = _positions(structure, n, rng)
    share = min(
        max(_HELD_OUT_SHARE, _FEWEST_HELD_OUT / n / n_folds),
        1 / max(n_folds, 3),
        _MOST_HELD_OUT / n,
    )
    numbers = (positions / share).astype(np.intp)
    if numbers.min() == numbers.max():
        numbers += positions == positions.max()
    if numbers.min() == numbers.max():
        numbers[-1] += 1
    chosen = np.flatnonzero(np.bincount(numbers))[:n_folds]
    return [_fold(structure, numbers != number, numbers == number, rng) for number in chosen]


def describe(structure: Structure, folds: list[Fold]) -> str:
    """How the rows were held out, in words."""
    count = f"{sum(fold.n_held_out for fold in folds):,} of {len(folds[0].rows):,} rows"
    if structure.n_validation:
        return f"the {structure.n_validation:,} rows of X_val"
    if structure.time is not None:
        return f"{count}, the latest" + ", from groups that did not train" * (
            structure.groups is not None
        )
    how = "as whole groups" if structure.groups is not None else "at random"
    how += ", stratified by class" * (structure.groups is None and structure.classes is not None)
    return f"{count}, {how}" + f", in {len(folds)} folds" * (len(folds) > 1)
