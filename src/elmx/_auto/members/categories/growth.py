"""Adds category terms between the blocks of staged ramps, and keeps their weights up to date."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from itertools import combinations

import numpy as np

from elmx._auto import tuning
from elmx._auto.data.folds import FINAL, TRAIN
from elmx._auto.members.base import Member, merged
from elmx._auto.members.categories.levels import Levels
from elmx._auto.members.categories.search import Cross, Found, Searcher
from elmx._auto.members.categories.seasons import Season
from elmx._auto.members.categories.terms import CellTerm, Proposal
from elmx._auto.members.learner import SlowPart, TrainingSet
from elmx._auto.members.newton import NewtonState, ProposalRows
from elmx._auto.members.ramps.nodes import constant_nodes
from elmx._auto.members.schedule import Schedule
from elmx._kernels.auto.inputs import RampNodes
from elmx._typing import Float32Array, Floats

# Each term, with its weights at some moment.
Snapshot = tuple[tuple[CellTerm | Levels | Season, Float32Array], ...]


def snapshot_members(snapshot: Snapshot) -> tuple[Member, ...]:
    members = [term.member(weights) for term, weights in snapshot]
    return merged([(member, 1.0) for member in members])


def slow_part(snapshot: Snapshot, data: TrainingSet) -> SlowPart | None:
    """The levels and the seasons among the terms."""
    slow = [(term, weights) for term, weights in snapshot if not isinstance(term, CellTerm)]
    if not slow:
        return None
    scores = np.zeros((2, *data.y.shape), np.float32)
    for term, weights in slow:
        for fit in (TRAIN, FINAL):
            term.add_scores(weights[fit], scores[fit])
    return SlowPart(snapshot_members(tuple(slow)), scores)


def _identity(proposal: Proposal) -> Hashable:
    """Equal for terms whose parents differ only in their centres."""
    ramps, curves = proposal.parent.ramps, proposal.parent.curves
    used = ramps.inputs >= 0
    arrays = ramps.inputs[used], ramps.slopes[used], ramps.offsets[used], curves.levels
    return proposal.features, int(curves.columns[0]), *(array.tobytes() for array in arrays)


class CategoryGrowth:
    """One fold's category terms and, where the time is a column, its wandering levels.

    They never use the features `left_out`. `always` has parents that every search tries.
    """

    def __init__(
        self,
        data: TrainingSet,
        rng: np.random.Generator,
        left_out: Sequence[int],
        always: RampNodes,
    ) -> None:
        self._data, self._searcher = data, Searcher(data, rng, left_out, always)
        self._search, self._level_search = Schedule(), Schedule()
        self._season_refit = Schedule()
        self._terms: dict[Hashable, tuple[CellTerm | Levels, Schedule]] = {}
        self._levels: list[Levels] = []
        self._tried_levels: dict[Cross, Levels | None] = {}
        self._seasons: list[Season] = []
        self._useful: list[Cross] = []

    def snapshot(self) -> Snapshot:
        terms: list[CellTerm | Levels | Season] = [term for term, _ in self._terms.values()]
        return tuple((term, term.weights) for term in (*terms, *self._seasons))

    def drift(self) -> float:
        """In standard errors, the clearest sign of a trend among the levels."""
        return max((levels.drift for levels in self._levels), default=0.0)

    def _bar(self, proposal: Proposal, block_gain: float) -> float:
        """Ramps share strength between neighbouring values, so numbers are left to them longer."""
        is_nominal = self._data.is_nominal[list(proposal.features)].any()
        return block_gain * (tuning.NOMINAL_BAR if is_nominal else tuning.NUMERIC_BAR)

    def _add_terms(self, found: list[Found], state: NewtonState, block_gain: float) -> bool:
        """The most promising, until one fails. Returns whether any was added."""
        promising = [
            proposal
            for gain, proposal in sorted(found, key=lambda own: -own.gain)
            if gain > tuning.ROUGH_SHARE * self._bar(proposal, block_gain)
            and _identity(proposal) not in self._terms
            and self._data.may_meet([*proposal.features, *proposal.parent.features_read()])
        ]
        n_before = len(self._terms)
        for proposal in promising[: tuning.TERMS_PER_SEARCH]:
            term = CellTerm(proposal, self._data)
            if not term.cross_validated_gain(state) > self._bar(proposal, block_gain):
                break
            term.step(state)
            self._terms[_identity(proposal)] = term, Schedule()
            if len(proposal.features) > 1 and proposal.features not in self._useful:
                self._useful.append(proposal.features)
        return len(self._terms) > n_before

    def _may_have_levels(self, series: Cross) -> bool:
        data = self._data
        return Levels.is_affordable(series, data) and data.may_meet([*series, *data.time])

    def _add_best_levels(self, candidates: list[Cross], state: NewtonState) -> bool:
        """For the series whose wandering gains most, if that is clearly more than chance."""
        best, least = None, tuning.LEVEL_EVIDENCE * len(self._data.y) * state.dispersion()
        for series in candidates:
            if series not in self._terms and self._may_have_levels(series):
                if series not in self._tried_levels:
                    new = Levels(series, self._data)
                    self._tried_levels[series] = None if new.series_take_turns() else new
                levels = self._tried_levels[series]
                if levels is not None and (gain := levels.forecast_gain(state)) > least:
                    best, least = levels, gain
        if best is None:
            return False
        best.step(state)
        self._terms[best.series] = best, Schedule()
        self._levels.append(best)
        return True

    def _search_levels(self, state: NewtonState) -> bool:
        """The whole table's level first, so that the series need only their own departures."""
        has_shared = self._add_best_levels([()], state)
        features = self._searcher.draw_features(tuning.SERIES_FEATURES)
        nominal = [j for j in features if self._data.is_nominal[j]][: tuning.PAIRED_SERIES_FEATURES]
        singles: list[Cross] = [(feature,) for feature in features]
        return self._add_best_levels([*singles, *combinations(nominal, 2)], state) or has_shared

    def add_first_terms(self, state: NewtonState, rows: ProposalRows) -> bool:
        """One round of the terms that must come before any ramp. Returns whether it gained much.

        Those are each category's constant, trend and constrained slopes. Once ramps have given all
        the categories a slope, a constraint would let none of them take it back.
        """
        least = tuning.FIRST_TERM_SHARE * state.dispersion() * self._data.fold.n_train
        has_gained = self._refit_all(state) > least
        if len(self._searcher.discrete):
            levels, _, slopes = self._searcher.propose(rows, constant_nodes(0), np.empty(0), [])
            first = [own for own in slopes if own.proposal.sign or own.proposal.has_ramps]
            for found in levels, first:
                series = [own for own in found if self._data.is_nominal[own.proposal.features[0]]]
                has_gained |= self._add_terms(series, state, least)
        return has_gained

    def _refit_all(self, state: NewtonState) -> float:
        return max((term.step(state) for term, _ in self._terms.values()), default=0.0)

    def add_seasons_and_levels(self, state: NewtonState) -> None:
        """Call it before any ramp, which would take a change of level for a season."""
        data = self._data
        if data.year is not None:
            features = self._searcher.draw_features(tuning.SERIES_FEATURES)
            nominal = [j for j in features if data.is_nominal[j] and self._may_have_levels((j,))]
            for series in [None, *nominal]:
                if (season := Season(series, data)).is_clear(state):
                    season.step(state, ())
                    self._seasons.append(season)
        if self._search_levels(state):
            self._refit_all(state)

    def _refit_seasons_and_levels(self, state: NewtonState) -> float:
        """Returns how much the seasons changed, in units of the loss."""
        change = sum(season.step(state, self._levels) for season in self._seasons)
        for levels in self._levels:
            levels.step(state)
        return change

    def advance(
        self,
        state: NewtonState,
        draw_rows: Callable[[], ProposalRows],
        ramps: RampNodes,
        strengths: Floats,
        block_gain: float,
    ) -> None:
        """After a block of `ramps` that lowered the training loss by `block_gain`."""
        if self._seasons and self._season_refit.is_due():
            change = self._refit_seasons_and_levels(state)
            self._season_refit.note(change > tuning.REFIT_SHARE * block_gain)
        for term, schedule in self._terms.values():
            if schedule.is_due():
                schedule.note(term.step(state) > tuning.REFIT_SHARE * block_gain)
        if len(self._searcher.discrete) and self._search.is_due():
            kinds = self._searcher.propose(draw_rows(), ramps, strengths, self._useful)
            added = [self._add_terms(found, state, block_gain) for found in kinds]
            self._search.note(any(added))
        if self._data.time_steps and self._level_search.is_due():
            self._level_search.note(self._search_levels(state))
