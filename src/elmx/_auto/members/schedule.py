"""When to repeat a search that may find nothing."""

from dataclasses import dataclass

from elmx._auto import tuning


@dataclass
class Schedule:
    """Work that is due in every block while it pays, and ever more seldom while it does not."""

    _wait: int = 1
    _left: int = 1

    def is_due(self) -> bool:
        self._left -= 1
        return self._left <= 0

    def note(self, has_paid: bool) -> None:
        self._left = self._wait = 1 if has_paid else min(3 * self._wait, tuning.LONGEST_WAIT)
