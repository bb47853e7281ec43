"""Chooses the number of bases and their width by the error on held-out rows."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from elmx._data.row_source import RowSource, scaled_targets
from elmx._data.splits import hold_out
from elmx._kernels.inputs import Layers, Rows
from elmx._layers.network import Network

_HELD_OUT_SHARE = 0.25
# A short table is split again, up to three times, while that holds out no more than this in all.
_HELD_OUT_ROWS, _MOST_SPLITS = 100, 3
_COUNTS = (1, 3, 9, 27)
_FEWEST_BASE_ROWS = 10
_NARROWEST, _WIDEST = 4, 1000


class SizeTrial(NamedTuple):
    error: float
    n_bases: int
    width: int


def _widths(n_rows: int, n_bases: int) -> list[int]:
    """Halving from a width at which the decompositions cost the same for any number of bases."""
    widest = max(_NARROWEST, round(min(4 * n_rows**0.5, _WIDEST) / n_bases ** (1 / 3)))
    return [widest >> halvings for halvings in range((widest // _NARROWEST).bit_length())]


def _best_until_worse(trials: Iterable[SizeTrial]) -> SizeTrial:
    remaining = iter(trials)
    best = next(remaining)
    for trial in remaining:
        if not trial.error < best.error:
            break
        best = trial
    return best


def _squared_error(rows: Rows, network: Network) -> float:
    """In the units of the scaled target, so that every output counts alike."""
    residuals = network.outputs(rows.pick(rows.X), 1)
    residuals -= scaled_targets(replace(rows, target_scaling=None))
    if rows.target_scaling is not None:
        residuals *= rows.target_scaling.factor
    squares = np.einsum("rk,rk->r", residuals, residuals)
    return float(squares.sum() if rows.weights is None else squares @ rows.pick(rows.weights))


def _splits(table: RowSource, seed: int) -> list[tuple[RowSource, RowSource]]:
    n_rows = table.totals.n_rows
    count = min(max(int(_HELD_OUT_ROWS / (_HELD_OUT_SHARE * n_rows)), 1), _MOST_SPLITS)
    try:
        return [hold_out(table, _HELD_OUT_SHARE, seed + i) for i in range(count)]
    except ValueError:
        raise ValueError(
            f"No rows can be held out to tune the sizes from n_samples={n_rows}, since the "
            "training rows must keep every class. Give more rows, or the sizes as numbers."
        ) from None


def tune_sizes(
    table: RowSource,
    n_bases: int | str,
    width: int | str,
    draw: Callable[[int, int], Layers],
    fit: Callable[[RowSource, Layers], Network],
    seed: int,
) -> SizeTrial:
    """Choose whichever of `n_bases` and `width` is not a number, for a scaled table.

    The bases triple, and for each count the width halves, for as long as the error falls. A
    narrower layer is the leading part of the wider, so luck in the draw hardly enters.
    """
    splits = _splits(table, seed)
    n_rows = splits[0][0].totals.n_rows

    def error(train: RowSource, validation: RowSource, layers: Layers) -> float:
        function = partial(_squared_error, network=fit(train, layers))
        n_nodes = len(layers) * layers.width
        return validation.reduce(function, operator.add, n_nodes, table.rows.n_outputs)

    def trial(widest: Layers, width: int) -> SizeTrial:
        layers = replace(widest, theta=widest.theta[:, :, :width].copy())
        return SizeTrial(sum(error(*split, layers) for split in splits), len(layers), width)

    def best_width(count: int) -> SizeTrial:
        widths = _widths(n_rows, count) if isinstance(width, str) else [int(width)]
        return _best_until_worse(map(partial(trial, draw(count, widths[0])), widths))

    if not isinstance(n_bases, str):
        if n_bases > n_rows:
            raise ValueError(
                f"Each base needs a row, and tuning fits on n_samples={n_rows} of them; "
                f"got n_bases={n_bases}."
            )
        return best_width(int(n_bases))
    counts = (count for count in _COUNTS if count == 1 or count * _FEWEST_BASE_ROWS <= n_rows)
    return _best_until_worse(map(best_width, counts))
