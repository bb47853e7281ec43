"""What looks wrong in a batch, gathered over its ranges of rows and told once."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from elmx._utils.column_warning import shown, warn_of_column
from elmx._utils.text import quoted
from elmx.preprocessing._cells.inference import FEW_STRAYS
from elmx.preprocessing._column_cells import infinity_error
from elmx.preprocessing._column_encoders import ColumnEncoder
from elmx.preprocessing._column_values import Doubt, noun

Report = Callable[[str, Any, str], None]
"""Takes a topic, a cell, and the rest of a sentence about the cell."""

FEWEST_ROWS_FOR_A_SHARE = 50
# Where training expects more new categories than this, any share of them is in order.
_MOST_EXPECTED_UNSEEN = 0.25
# In a column that is mostly blank, new categories must still fill this share of the rows.
_LEAST_UNSEEN = 0.2
# The log of the odds against a share by chance. It is high, as neighbouring rows are often alike.
_SURPRISE = 30.0

_AS_CATEGORIES = "If these are codes, list the column in categorical_features"
_TOPICS_AND_FIXES = {
    **{topic: (topic, "") for topic in ("unit", "zone", "century")},
    **dict.fromkeys(("ambiguous", "notation", "mixed"), ("notation", "Convert the text first")),
    "bound": ("stray", _AS_CATEGORIES),
    "width": ("kind", _AS_CATEGORIES),
    "compact": ("kind", "If it is one, convert the column to dates"),
    "spelling": ("category", "If they differ, list the column in categorical_features"),
}


def about(cell: Any, explanation: str) -> str:
    return f"holds {shown(cell)}, which {explanation}"


def tell(name: str, doubt: Doubt, report: Report) -> None:
    """Report a doubt with its fix in Python, unless it is none of those that Python tells."""
    if doubt.reason == "infinite":
        raise infinity_error(name)
    if doubt.reason in _TOPICS_AND_FIXES:
        topic, fix = _TOPICS_AND_FIXES[doubt.reason]
        report(topic, doubt.cell, f"{doubt.explanation}. {fix}" if fix else doubt.explanation)


def in_rows(count: int) -> str:
    return "that cell is" if count == 1 else f"it and other such cells, in {count:,} rows, are"


def changed_error(name: str, kind: str, found: str) -> ValueError:
    return ValueError(
        f"Column {quoted(name)} held {noun(kind)}s in fit, but now holds {found}. Correct it, "
        "or list the column in categorical_features and fit again."
    )


class Findings:
    """Threads may add to it at the same time."""

    def __init__(self) -> None:
        self._doubts: dict[tuple[int, str], str] = {}
        self._counts: list[tuple[int, str, int, Any]] = []

    def reporter(self, index: int) -> Report:
        def report(topic: str, cell: Any, explanation: str) -> None:
            if (index, topic) not in self._doubts:
                self._doubts[index, topic] = about(cell, explanation)

        return report

    def count(self, index: int, topic: str, n_rows: int, example: Any = None) -> None:
        """Add rows of a column that are "blank", "stray" or "unseen"."""
        if n_rows:
            self._counts.append((index, topic, n_rows, example))

    def warn(self, names: Sequence[str], encoders: Sequence[ColumnEncoder], n_rows: int) -> None:
        if self._counts:
            self._judge_shares(names, encoders, n_rows)
        doubts, self._doubts, self._counts = self._doubts, {}, []
        for (index, topic), text in sorted(doubts.items()):
            warn_of_column(names[index], topic, text)

    def _judge_shares(self, names: Sequence[str], encoders: Sequence[Any], n_rows: int) -> None:
        totals: Counter[tuple[int, str]] = Counter()
        examples: dict[tuple[int, str], Any] = {}
        for index, topic, count, example in self._counts:
            totals[index, topic] += count
            examples.setdefault((index, topic), example)
        for (index, topic), count in totals.items():
            encoder = encoders[index]
            if topic == "stray":
                cell = examples[index, topic]
                if count > FEW_STRAYS * n_rows and not encoder.format.lenient:
                    raise changed_error(names[index], encoder.kind, shown(cell))
                outcome = f"is not a {noun(encoder.kind)}, so {in_rows(count)} read as a blank"
                self._doubts[index, topic] = about(cell, f"{outcome}. {_AS_CATEGORIES}")
            elif topic == "blank" and _is_surprising(count, n_rows, encoder.blank_share):
                self._doubts[index, topic] = (
                    f"is blank in {count:,} of {n_rows:,} rows, against "
                    f"{encoder.blank_share:.0%} in training. Check where its values were lost"
                )
            elif topic == "unseen" and (index, "category") not in self._doubts:
                expected, n_filled = encoder.unseen_share, n_rows - totals[index, "blank"]
                is_many = count >= _LEAST_UNSEEN * n_rows and _is_surprising(
                    count, n_filled, expected
                )
                if is_many and expected <= _MOST_EXPECTED_UNSEEN:
                    new, known = shown(examples[index, topic]), shown(encoder.categories[-1])
                    self._doubts[index, topic] = (
                        f"has categories unseen in training, such as {new}, in {count:,} of "
                        f"{n_rows:,} rows. Write them as in training, such as {known}, or fit again"
                    )


def _is_surprising(count: int, n_rows: int, expected: float | None) -> bool:
    """Whether most of the rows that training would have left alone are counted, beyond chance."""
    if expected is None or n_rows < FEWEST_ROWS_FOR_A_SHARE:
        return False
    share, expected = count / n_rows, max(expected, 1e-3)
    if 2 * share <= 1 + expected:
        return False
    # Chernoff's bound.
    divergence = share * math.log(share / expected)
    if share < 1:
        divergence += (1 - share) * math.log((1 - share) / (1 - expected))
    return n_rows * divergence > _SURPRISE
