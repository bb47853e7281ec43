"""Time by phase."""

from __future__ import annotations

from collections import defaultdict
from time import perf_counter


class Stopwatch:
    def __init__(self) -> None:
        self._last = perf_counter()
        self._seconds: defaultdict[str, float] = defaultdict(float)

    def lap(self, phase: str) -> None:
        """Count the time since the last lap for this phase."""
        before, self._last = self._last, perf_counter()
        self._seconds[phase] += self._last - before

    def __str__(self) -> str:
        total = sum(self._seconds.values())
        phases = [*self._seconds.items(), ("in all", total)]
        return "\n".join(f"{own:8.3f} s {own / total:5.0%}  {name}" for name, own in phases)
