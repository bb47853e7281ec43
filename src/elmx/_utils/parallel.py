"""Threads over the GIL-free kernels, with BLAS held at one thread meanwhile."""

from __future__ import annotations

import copy
import math
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from functools import cache
from numbers import Integral
from typing import Any, TypeVar

import joblib
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_SETTERS = [
    *(f"{a}openblas_set_num_threads{b}" for a in ("", "scipy_") for b in ("", "64_", "_64")),
    "MKL_Set_Num_Threads",
]


@cache
def _libraries(api: str) -> ThreadpoolController:
    return ThreadpoolController().select(user_api=api)


@cache
def _usable_cores() -> int:
    return joblib.cpu_count(only_physical_cores=True)


def thread_count(n_jobs: int | None) -> int:
    """The threads that `n_jobs` asks for. Negative values count back from all cores."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs must be None or a non-zero integer; got {n_jobs!r}.")
    if n_jobs is not None:
        return int(n_jobs) if n_jobs > 0 else max(1, _usable_cores() + 1 + int(n_jobs))
    requested = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    if requested.isdigit() and int(requested) > 0:
        return int(requested)
    # OpenMP's own count shows a limit that the caller has set through threadpoolctl.
    limits = [library.num_threads for library in _libraries("openmp").lib_controllers]
    return max(1, min([_usable_cores(), *limits]))


@cache
def _blas_setters() -> list[tuple[Any, Callable[[int], object]]]:
    """Each BLAS library, with the function that sets its thread count for the whole process.

    threadpoolctl's own setter will not do: from 3.8 it ignores every thread but the one that
    set a limit first, and the last fit to finish is often on another.
    """
    setters = []
    for library in _libraries("blas").lib_controllers:
        native = (
            getattr(library.dynlib, name) for name in _SETTERS if hasattr(library.dynlib, name)
        )
        setters.append((library, next(native, library.set_num_threads)))
    return setters


class _BlasGuard:
    """Holds BLAS at one thread while anyone needs that.

    The limit is process-wide, so overlapping users share one count. Limits of their own,
    released out of order, would leave BLAS stuck at one thread.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users: list[int] = []
        self._before: list[int] = []

    def acquire(self) -> None:
        with self._lock:
            if not self._users:
                self._before = [library.num_threads for library, _ in _blas_setters()]
                for _, set_threads in _blas_setters():
                    set_threads(1)
            self._users.append(threading.get_ident())

    def release(self) -> None:
        with self._lock:
            self._users.remove(threading.get_ident())
            if not self._users:
                self._restore()

    def _restore(self) -> None:
        for (_, set_threads), count in zip(_blas_setters(), self._before, strict=True):
            set_threads(count)

    def forget_other_threads(self) -> None:
        """After a fork only the forking thread lives, and the others will never release."""
        self._lock = threading.Lock()
        held = bool(self._users)
        self._users = [user for user in self._users if user == threading.get_ident()]
        if held and not self._users:
            self._restore()


_blas_guard = _BlasGuard()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_blas_guard.forget_other_threads)


class OutOfTime(Exception):
    """The deadline has passed, and the work in hand is abandoned."""


class Workers:
    """A thread pool for one ``with`` block. Outside such a block it runs everything in place.

    Results come back in order, so a sum over them does not depend on the thread count.
    `deadline` is a time on the clock of `time.monotonic`. Work stops for it only where it asks.
    """

    def __init__(self, n_jobs: int | None = 1, deadline: float = math.inf) -> None:
        self.n_threads, self.deadline = thread_count(n_jobs), deadline
        self._pool: ThreadPoolExecutor | None = None
        self._owner = threading.get_ident()
        self._closing = threading.Event()

    def __enter__(self) -> Workers:
        _blas_guard.acquire()
        if self.n_threads > 1:
            self._pool = ThreadPoolExecutor(self.n_threads, thread_name_prefix="elmx")
        return self

    def __exit__(self, *exception: object) -> None:
        self._closing.set()
        try:
            if self._pool is not None:
                self._pool.shutdown(cancel_futures=True)
        finally:
            self._pool = None
            self._closing.clear()
            _blas_guard.release()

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
        """Yield `function` of each item. Called from within a task, it runs in place."""
        if self._pool is None or len(items) < 2 or threading.get_ident() != self._owner:
            for item in items:
                # After Ctrl-C, a long task ends here and not at its last item.
                if self._closing.is_set():
                    raise CancelledError
                yield function(item)
            return
        # A short queue bounds the memory that finished results hold.
        queue: deque[Future[Result]] = deque()
        for item in items:
            if len(queue) == 2 * self.n_threads:
                yield queue.popleft().result()
            queue.append(self._pool.submit(function, item))
        while queue:
            yield queue.popleft().result()

    def run(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        return list(self.map(function, items))


def even_slices(n: int, longest: int, multiple_of: int = 1) -> list[slice]:
    """Split range(n) evenly into the fewest slices of at most `longest`, or the next multiple."""
    count = -(-n // max(longest, 1))
    count = min(n, -(-count // multiple_of) * multiple_of)
    return [slice(n * i // count, n * (i + 1) // count) for i in range(count)]
