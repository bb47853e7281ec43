"""Warns of a batch in which a column is plainly broken."""

from __future__ import annotations

import operator
import traceback
from functools import reduce

import numpy as np

from elmx._auto.data.columns import Columns
from elmx._auto.model import AutoModel
from elmx._auto.review.watch import Tally
from elmx._utils.column_warning import ColumnWarning, warn_at_caller
from elmx._utils.text import quoted
from elmx.preprocessing._findings import FEWEST_ROWS_FOR_A_SHARE


class BrokenBatchWarning(ColumnWarning):
    """A class of its own, so that the command line can judge a whole file instead of its parts."""


def _is_made_up() -> bool:
    """scikit-learn's partial dependence sets a column to one value on purpose."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(None))
    return any(name.startswith("sklearn.inspection") for name in modules)


class BatchWatcher:
    """Threads may `add` ranges of rows at the same time. `kinds` is empty for a sparse matrix."""

    def __init__(self, model: AutoModel, names: list[str], kinds: list[str]) -> None:
        self._model, self._names, self._kinds = model, names, kinds
        self._tallies: list[Tally] = []

    def add(self, columns: Columns) -> Columns:
        if (watch := self._model.watch) is not None:
            self._tallies.append(watch.tally(columns))
        return columns

    def _faults(self, tally: Tally) -> list[tuple[int, str, str]]:
        """Each is a column, a topic, and the rest of a sentence about the column."""
        model, watch = self._model, self._model.watch
        assert watch is not None
        faults, are_far = [], watch.are_far(tally)
        for line in np.flatnonzero(are_far | watch.are_stuck(tally)).tolist():
            column = int(watch.columns[line])
            # Time moves on, and a day's batch has one date.
            if self._kinds and self._kinds[column] == "date":
                continue
            if are_far[line]:
                text = (
                    f"is far outside its usual values in {tally.n_far[line]:,} of "
                    f"{tally.n_rows:,} rows. In training it ran from about {watch.lows[line]:.4g} "
                    f"to {watch.highs[line]:.4g}. Check its unit"
                )
                faults.append((column, "range", text))
            elif model.in_runs is not None and column not in model.in_runs:
                text = (
                    f"has one value only in these {tally.n_rows:,} rows, though it varied in "
                    "training. Unless you chose the rows by it, check where it comes from"
                )
                faults.append((column, "constant", text))
        return sorted(set(faults))

    def warn(self) -> None:
        """Call it after the last `add`."""
        if sum(tally.n_rows for tally in self._tallies) < FEWEST_ROWS_FOR_A_SHARE:
            return
        faults = self._faults(reduce(operator.add, self._tallies))
        if faults and not _is_made_up():
            for column, topic, text in faults:
                name = self._names[column]
                warn_at_caller(BrokenBatchWarning(f"Column {quoted(name)} {text}.", name, topic))
