"""Target encoding: each category's mean, shrunk as far as its noise warrants, and cross-fitted."""

from __future__ import annotations

import numpy as np

from elmx._typing import Floats, Indices, Int32Array


class CategoryMeans:
    """Weighted means of `deviations`, of shape (outputs, rows), pulled towards zero.

    `slots` numbers each row's category from 0, and `folds` its fold. A row whose fold is `n_folds`
    is held out: only `of_all` uses it. The pull is that of a number of rows within `prior_range`.
    """

    def __init__(
        self,
        slots: Indices | Int32Array,
        n_slots: int,
        deviations: Floats,
        weights: Floats,
        folds: Indices,
        n_folds: int,
        prior_range: tuple[float, float],
    ) -> None:
        cells, shape = folds * n_slots + slots, (n_folds + 1, n_slots)

        def totals(values: Floats) -> Floats:
            return np.bincount(cells, values, shape[0] * n_slots).reshape(shape).astype(np.float64)

        # Of shape (folds, slots) and (outputs, folds, slots).
        self._mass = totals(weights)
        self._sums = np.array([totals(weights * output) for output in deviations])
        self._train_mass = self._mass[:-1].sum(axis=0)
        self._train_sums = self._sums[:, :-1].sum(axis=1)
        trains = (folds < n_folds) & (weights > 0)
        squares = np.square(deviations[:, trains]) @ weights[trains]
        self._prior_rows = self._noise_ratio(squares, int(trains.sum())).clip(*prior_range)

    def _noise_ratio(self, squares: Floats, n_rows: int) -> Floats:
        """The noise variance over that between the categories, by an analysis of variance."""
        seen = self._train_mass > 0
        n_seen = seen.sum()
        explained = (self._train_sums[:, seen] ** 2 / self._train_mass[seen]).sum(axis=1)
        noise = (squares - explained) / max(n_rows - n_seen, 1)
        between = (explained - (n_seen - 1) * noise) / n_rows
        return np.divide(noise, between, out=np.full_like(noise, np.inf), where=between > 0)

    def of_all(self) -> Floats:
        """From all the rows, of shape (outputs, slots)."""
        return self._sums.sum(axis=1) / (self._mass.sum(axis=0) + self._prior_rows[:, None])

    def cross_fitted(self, slots: Indices | Int32Array, folds: Indices) -> Floats:
        """Each row's mean from the training rows outside its own fold, of shape (outputs, rows)."""
        own_mass, own_sums = self._mass.copy(), self._sums.copy()
        own_mass[-1] = own_sums[:, -1] = 0
        sums = self._train_sums[:, None] - own_sums
        mass = self._train_mass - own_mass
        means = sums / (mass + self._prior_rows[:, None, None])
        return means.reshape(len(means), -1)[:, folds * mass.shape[1] + slots]
