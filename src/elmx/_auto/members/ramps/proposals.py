"""Proposes ramp nodes, each a product of a few ramps on single features, as in MARS."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from elmx._auto import tuning
from elmx._auto.members.learner import TrainingSet
from elmx._auto.members.newton import ProposalRows
from elmx._auto.members.ramps.nodes import constant_nodes
from elmx._auto.members.ramps.pairs import corner_nodes, interacting_pairs
from elmx._auto.members.schedule import Schedule
from elmx._kernels.auto.inputs import RampNodes
from elmx._kernels.auto.proposals import BlockSearch
from elmx._typing import Floats

SEARCH_SETTINGS = {
    "fresh_share": tuning.FRESH_SHARE,
    "n_columns": tuning.SEARCHED_COLUMNS,
    "n_spans": tuning.N_SPANS,
    "n_children": tuning.N_CHILDREN,
    "shortlist": tuning.SHORTLIST,
}
_NO_NODES = constant_nodes(0)


class Proposer:
    """It never uses the features `left_out`."""

    def __init__(
        self, data: TrainingSet, rng: np.random.Generator, left_out: Sequence[int] = ()
    ) -> None:
        self._data, self._rng, self._n_bins = data, rng, data.n_bins.copy()
        self._n_bins[list(left_out)] = 1
        self._free = np.flatnonzero((self._n_bins > 1) & (data.signs == 0))
        self._pair_screen = Schedule()
        seed = int(rng.integers(2**63))
        self._search = BlockSearch(self._n_bins, data.signs, SEARCH_SETTINGS, seed)
        if (rules := data.interactions) is not None:
            assert rules.owners is not None
            self._search.restrict(rules.owners, rules.groups, rules.most)

    def _pair_nodes(self, rows: ProposalRows) -> RampNodes:
        """Nodes for pairs that matter together, where a round cannot search every feature."""
        if len(self._free) <= tuning.SEARCHED_COLUMNS or not self._pair_screen.is_due():
            return _NO_NODES
        self._pair_screen.note(has_paid=False)
        pairs, merits = interacting_pairs(rows, self._free, self._rng), self._search.merits
        pairs = pairs[np.fromiter(map(self._data.may_meet, pairs), bool)]
        merits[pairs] = np.maximum(merits[pairs], 1)
        return corner_nodes(pairs, self._n_bins)

    def propose(
        self,
        ramps: RampNodes,
        strengths: Floats,
        rows: ProposalRows,
        alpha: float,
        n_rounds: int,
        n_wanted: int,
        caution: float = 1.0,
    ) -> RampNodes:
        """The `n_wanted` variations on the `ramps` that together best fit the rows' gradients."""
        arrays = rows.X_binned, rows.gradients, rows.hessians
        return self._search.propose(
            ramps,
            strengths,
            self._pair_nodes(rows),
            *arrays,
            alpha * rows.share,
            caution * tuning.STEP_MARGIN,
            n_rounds,
            n_wanted,
        )
