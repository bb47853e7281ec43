"""Which rows are held out. This is settled first, and every later step obeys it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from elmx._auto import tuning
from elmx._kernels.auto.sparse import N_FITS
from elmx._typing import Floats, Indices

Mask = NDArray[np.bool_]

# Every member is fitted twice over: on a fold's training rows, to be judged on the held-out ones,
# and on its final rows, to be kept. These index a first axis that has the two fits.
TRAIN, FINAL = 0, 1
# Two of the sparse kernel's fits are for all the training rows, and for the final model.
N_INNER_FOLDS = N_FITS - 2
# Multiples of it, modulo 1, scatter consecutive numbers.
_GOLDEN_RATIO = 0.6180339887


class SplitError(ValueError):
    """The groups or times leave no way to hold rows out."""


@dataclass(frozen=True)
class Fold:
    """An order of the rows. The first `n_train` train, and the last `n_held_out` are held out.

    Any between those do neither. The final fit takes the first `n_final`. `inner` numbers each
    training row's fold for cross-fitting. Held-out rows lie in order of group, or of time.
    Unless it `is_kept`, its members are no part of the model.
    """

    rows: Indices
    n_train: int
    n_held_out: int
    n_final: int
    inner: Indices
    is_by_time: bool = False
    is_kept: bool = True

    @property
    def held_out(self) -> slice:
        return slice(len(self.rows) - self.n_held_out, len(self.rows))


@dataclass(frozen=True)
class Structure:
    """What ties the rows together. Each array has an entry per row.

    `groups` and `classes` are codes from 0 up. The last `n_validation` rows are the user's own
    validation set. With `has_near_copies`, the groups are not the user's, but rows that nearly
    agree. `kinds` are equal for rows that repeat by nature, which the split ignores.
    `equal_cells` are equal for rows whose cells are, or nearly so, whatever their targets.
    """

    classes: Indices | None = None
    groups: Indices | None = None
    time: Floats | None = None
    n_validation: int = 0
    has_near_copies: bool = False
    kinds: Indices | None = None
    equal_cells: Indices | None = None

    def __getitem__(self, rows: Indices) -> Structure:
        return replace(self, **{name: part[rows] for name, part in self._arrays().items()})

    def _arrays(self) -> dict[str, Any]:
        return {name: part for name, part in vars(self).items() if isinstance(part, np.ndarray)}

    def with_validation(self, n_rows: int) -> Structure:
        """For more rows at the end. They are held out whatever their class, group or time."""
        arrays = self._arrays().items()
        longer: dict[str, Any] = {name: np.pad(part, (0, n_rows)) for name, part in arrays}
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
    origins = counts.cumsum() - counts - rng.random(len(counts))
    ranks = np.empty(n)
    ranks[order] = np.arange(n) - np.repeat(origins, counts)
    return ranks / counts[structure.classes]


def _inner_folds(structure: Structure, n: int, rng: np.random.Generator) -> Indices:
    """For the training rows. Rows of one group, or close in time, share a fold."""
    if structure.time is not None and structure.groups is None:
        levels = np.arange(1, N_INNER_FOLDS) / N_INNER_FOLDS
        return np.searchsorted(np.quantile(structure.time, levels), structure.time)
    return (_positions(structure, n, rng) * N_INNER_FOLDS).astype(np.intp)


def _fold(structure: Structure, trains: Mask, is_held_out: Mask, rng: np.random.Generator) -> Fold:
    train, held_out = np.flatnonzero(trains), np.flatnonzero(is_held_out)
    if structure.groups is not None:
        keys = structure.groups[held_out] * _GOLDEN_RATIO % 1
        held_out = held_out[np.argsort(keys, kind="stable")]
    elif structure.time is not None:
        held_out = held_out[np.argsort(structure.time[held_out], kind="stable")]
    rows = np.concatenate([train, np.flatnonzero(~trains & ~is_held_out), held_out])
    inner = _inner_folds(structure[train], len(train), rng)
    is_by_time = structure.time is not None and structure.groups is None
    n_final = len(rows) - structure.n_validation
    return Fold(rows, len(train), len(held_out), n_final, inner, is_by_time)


def _by_time(
    structure: Structure, rng: np.random.Generator, share: float = tuning.LATE_SHARE
) -> tuple[Mask, Mask]:
    """Which rows train, and which are held out."""
    time, groups = structure.time, structure.groups
    assert time is not None
    if time.min() == time.max():
        raise SplitError("time has one value only, so there are no later rows to hold out.")
    second_time = time[time > time.min()].min()
    is_late = time >= max(np.quantile(time, 1 - share, method="higher"), second_time)
    if groups is None:
        return ~is_late, is_late
    # Late rows of groups that never train. Groups that are new by then cost no training rows.
    early_rows = np.bincount(groups[~is_late], minlength=groups.max() + 1)
    chosen = rng.permutation(np.unique(groups[is_late]))
    chosen = chosen[np.argsort(early_rows[chosen] > 0, kind="stable")]
    cost = early_rows[chosen].cumsum() / early_rows.sum()
    n_chosen = max(1, np.searchsorted(cost, tuning.EARLY_SHARE_LOST))
    is_apart = np.isin(groups, chosen[:n_chosen])
    if not (~is_late & ~is_apart).any():
        raise SplitError(
            "With both time and groups, some group must have early rows while another has late "
            "ones. Give only one of the two."
        )
    return ~is_late & ~is_apart, is_late & is_apart


def _windows(structure: Structure, rng: np.random.Generator) -> list[Fold]:
    """The latest rows and, if the table is long enough, those before them.

    The second fold has no row of the first one's window. It only helps to judge.
    """
    trains, is_held_out = _by_time(structure, rng)
    folds, early = [_fold(structure, trains, is_held_out, rng)], np.flatnonzero(trains)
    before = structure[early]
    assert before.time is not None
    if structure.groups is not None or before.time.min() == before.time.max():
        return folds
    share = tuning.LATE_SHARE / (1 - tuning.LATE_SHARE)
    trains, is_held_out = _by_time(before, rng, share)
    if tuning.FEWEST_WINDOW_ROWS <= is_held_out.sum() <= trains.sum():
        fold = _fold(before, trains, is_held_out, rng)
        folds.append(replace(fold, rows=early[fold.rows], is_kept=False))
    return folds


def make_folds(structure: Structure, n: int, n_folds: int, rng: np.random.Generator) -> list[Fold]:
    """Folds of `n` shuffled rows. Those of a short table together hold out every row."""
    if structure.n_validation:
        is_given = np.arange(n) >= n - structure.n_validation
        return [_fold(structure, ~is_given, is_given, rng)]
    if structure.groups is not None and structure.groups.min() == structure.groups.max():
        raise SplitError("groups has one group only, so no group can be held out.")
    if structure.time is not None:
        return _windows(structure, rng)
    positions = _positions(structure, n, rng)
    wanted = max(tuning.HELD_OUT_SHARE, tuning.FEWEST_HELD_OUT / n / n_folds)
    share = min(wanted, 1 / max(n_folds, 3), tuning.MOST_HELD_OUT / n)
    numbers = (positions / share).astype(np.intp)
    # However few the rows or groups, some must train and some be held out.
    if numbers.min() == numbers.max():
        numbers += positions == positions.max()
    if numbers.min() == numbers.max():
        numbers[-1] += 1
    chosen = np.flatnonzero(np.bincount(numbers))[:n_folds]
    return [_fold(structure, numbers != number, numbers == number, rng) for number in chosen]


def describe_folds(structure: Structure, folds: list[Fold]) -> str:
    """How the rows were held out, in words."""
    if structure.n_validation:
        return f"the {structure.n_validation:,} rows of X_val"
    parts = [f"{sum(fold.n_held_out for fold in folds):,} of {len(folds[0].rows):,} rows"]
    if structure.time is not None:
        parts.append("the latest")
        if structure.groups is not None:
            parts.append("from groups that did not train")
    elif structure.has_near_copies:
        parts.append("each together with the rows that nearly copy it")
    elif structure.groups is not None:
        parts.append("as whole groups")
    else:
        parts.append("at random")
        if structure.classes is not None:
            parts.append("stratified by class")
    if len(folds) > 1:
        parts.append(f"in {len(folds)} {'folds' if structure.time is None else 'windows'}")
    return ", ".join(parts)
