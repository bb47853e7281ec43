"""Threads over the GIL-free kernels, with BLAS held at one thread meanwhile."""

from __future__ import annotations

import copy
import math
import os
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from numbers import Integral

from elmx._utils.blas import blas_guard, openmp_limit
from elmx._utils.machine import usable_cores
from elmx._utils.stopwatch import Stopwatch
from elmx._utils.thread_pool import Item, Result, ThreadPool


def thread_count(n_jobs: int | None) -> int:
    """The threads that `n_jobs` asks for. Negative values count back from all cores.

    None takes the least of the usable cores, OMP_NUM_THREADS and a limit set by threadpoolctl.
    """
    if n_jobs is None:
        requested = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
        if requested.isdecimal() and int(requested) > 0:
            return min(int(requested), usable_cores(physical=False), openmp_limit())
        return min(usable_cores(), openmp_limit())
    if not isinstance(n_jobs, int | Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or a non-zero integer; got {n_jobs!r}.")
    return int(n_jobs) if n_jobs > 0 else max(1, usable_cores() + 1 + int(n_jobs))


class OutOfTime(Exception):
    """The deadline has passed, and the work in hand is abandoned."""


class Workers:
    """A thread pool for one ``with`` block. Outside such a block it runs everything in place.

    Results come back in order, so a sum over them does not depend on the thread count.
    `deadline` is a time on the clock of `time.monotonic`. Work stops for it only where it asks.
    """

    def __init__(self, n_jobs: int | None = 1, deadline: float = math.inf) -> None:
        self.n_threads, self.deadline = thread_count(n_jobs), deadline
        self.stopwatch = Stopwatch()
        self._pool: ThreadPool | None = None

    def __enter__(self) -> Workers:
        if self.n_threads > 1:
            self._pool = ThreadPool(self.n_threads - 1)
        blas_guard.acquire()
        return self

    def __exit__(self, *exception: object) -> None:
        try:
            if self._pool is not None:
                self._pool.close()
        finally:
            self._pool = None
            blas_guard.release()

    def until(self, deadline: float) -> Workers:
        """The same threads, with another deadline."""
        other = copy.copy(self)
        other.deadline = deadline
        return other

    def is_late(self) -> bool:
        return time.monotonic() > self.deadline

    def check_time(self) -> None:
        if self.is_late():
            raise OutOfTime

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        """Yield `function` of each item. A task may call this too."""
        # Staying only a little ahead bounds the memory that finished results hold.
        return self._map(function, items, ahead=2 * self.n_threads)

    def run(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        return list(self._map(function, items, ahead=len(items)))

    def _map(
        self, function: Callable[[Item], Result], items: Sequence[Item], ahead: int
    ) -> Iterator[Result]:
        pool = self._pool
        if pool and pool.is_open and len(items) > 1:
            yield from pool.map(function, items, ahead)
            return
        for item in items:
            # After Ctrl-C, a long task ends here and not at its last item.
            if pool and pool.is_closing:
                raise CancelledError
            yield function(item)


def even_slices(n: int, longest: int, multiple_of: int = 1) -> list[slice]:
    """Split range(n) evenly into the fewest slices of at most `longest`, or the next multiple."""
    count = -(-n // max(longest, 1))
    count = min(n, -(-count // multiple_of) * multiple_of)
    return [slice(n * i // count, n * (i + 1) // count) for i in range(count)]
