"""Shapley values from the members' own terms, which is far quicker than predicting mixed rows."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from elmx._auto.data.columns import Columns, ColumnSources
from elmx._auto.ensemble import Ensemble, FoldModel
from elmx._auto.explain.background import Background
from elmx._auto.explain.game import players_of
from elmx._auto.explain.permutations import Permutations
from elmx._auto.members.base import Member, ShapleyTerm
from elmx._typing import Floats, Int32Array
from elmx._utils.parallel import even_slices

# Rows are explained a tile at a time, whose scores along some permutations stay in the cache.
_TILE_ROWS = 32
_TILE_VALUES = 1 << 18
# With fewer in one call, its time would go on loading the nodes.
_FEWEST_PERMUTATIONS = 64


def _owners(fold: FoldModel, sources: ColumnSources) -> Int32Array:
    """The player of each binned feature, and −1 for one that has several."""
    columns = fold.sources(sources)
    players = np.searchsorted(players_of(sources), columns)
    return np.where(columns < 0, -1, players).astype(np.int32)


def split_closed_forms(ensemble: Ensemble, sources: ColumnSources) -> tuple[Ensemble, Ensemble]:
    """The nodes whose values have a closed form, and the rest. Either may have no folds.

    Values add up over nodes only if the prediction does, so a link leaves none in the first.
    """
    closed_folds, other_folds = [], []
    for fold in ensemble.folds:
        owners = _owners(fold, sources)
        closed: list[Member] = []
        others: list[Member] = []
        for member in fold.members:
            if ensemble.loss.link.is_identity:
                with_form, without = member.split_closed_form(owners)
                closed += with_form
                others += without
            else:
                others.append(member)
        if closed:
            closed_folds.append(replace(fold, members=tuple(closed)))
        if others:
            other_folds.append(replace(fold, members=tuple(others)))
    return replace(ensemble, folds=tuple(closed_folds)), replace(ensemble, folds=tuple(other_folds))


def is_separable(ensemble: Ensemble, sources: ColumnSources) -> bool:
    """Whether each feature that a member reads has one player, as `MemberGame` needs."""
    return all(
        (_owners(fold, sources)[member.features_read()] >= 0).all()
        for fold in ensemble.folds
        for member in fold.members
    )


class MemberGame:
    """The games of many rows, for a separable ensemble. Values are (rows, players, outputs)."""

    def __init__(self, ensemble: Ensemble, sources: ColumnSources, background: Background) -> None:
        self._ensemble, self.players = ensemble, players_of(sources)
        binned, n_players = ensemble.binned(background.rows), len(self.players)
        self._shares = background.shares
        self._starts = ensemble.scores(binned)
        self._terms = [
            (index, term)
            for index, fold in enumerate(ensemble.folds)
            for member in fold.members
            for term in member.shapley_terms(_owners(fold, sources), binned[index], n_players)
        ]
        self._row_values = (n_players + 1) * len(self._starts)
        affordable = _TILE_VALUES // (_FEWEST_PERMUTATIONS * self._row_values)
        self.tile_rows = int(np.clip(affordable, 1, _TILE_ROWS))

    def _read(self, rows: Columns) -> list[tuple[ShapleyTerm, np.ndarray]]:
        binned = self._ensemble.binned(rows)
        return [(term, term.read(binned[index])) for index, term in self._terms]

    def exact(self, rows: Columns) -> Floats:
        """For the first of the ensembles that `split_closed_forms` gives."""
        values = sum(term.values(inputs, self._shares) for term, inputs in self._read(rows))
        return np.transpose(values) * self._ensemble.scale

    def sampled(self, rows: Columns, permutations: Permutations) -> Floats:
        """The mean change of the prediction at each player's step."""
        terms, totals = self._read(rows), np.zeros(())
        most = _TILE_VALUES // (self._row_values * self.tile_rows)
        for part in even_slices(len(permutations), most):
            some = permutations[part]
            # Of shape (outputs, permutations, players + 1, rows).
            scores = np.cumsum(sum(term.changes(inputs, some) for term, inputs in terms), axis=2)
            scores += self._starts[:, some.donors, None, None]
            steps = np.diff(self._ensemble.loss.link.inverse(scores), axis=2)
            by_player = steps[:, np.arange(len(some))[:, None], some.ranks]
            totals = totals + np.einsum("kpjn,p->kjn", by_player, self._shares[some.donors])
        return totals.T * (self._ensemble.scale * (len(self._shares) / len(permutations)))
