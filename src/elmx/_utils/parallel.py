"""Threads over the GIL-free kernels, with BLAS held at one thread meanwhile."""

from __future__ import annotations

import copy
import math
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextvars import copy_context
from numbers import Integral
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from elmx._utils.blas import blas_guard, limit_new_thread, openmp_limit
from elmx._utils.machine import usable_cores

Item = TypeVar("Item")
Result = TypeVar("Result")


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


class _Task:
    """A lighter `Future`, whose locks and conditions would cost more than many a kernel."""

    __slots__ = (
        "cancelled",
        "context",
        "done",
        "error",
        "function",
        "item",
        "result",
        "unfinished",
    )

    def __init__(self, function: Callable[[Any], Any], item: Any) -> None:
        self.function, self.item = function, item
        # So that `np.errstate` holds on whichever thread takes the task.
        self.context = copy_context()
        self.cancelled = self.done = False
        self.result: Any = None
        self.error: BaseException | None = None
        self.unfinished = threading.Lock()
        self.unfinished.acquire()

    def run(self, catch: type[BaseException]) -> None:
        try:
            if not self.cancelled:
                self.result = self.context.run(self.function, self.item)
        except catch as error:
            self.error = error
        finally:
            self.done = True
            self.unfinished.release()


class _ThreadPool:
    """Helper threads, started when first needed. The owner takes tasks too, and does not idle."""

    def __init__(self, n_helpers: int) -> None:
        self.owner: int | None = threading.get_ident()
        self.owner_in_task = self.closing = False
        self._n_helpers = n_helpers
        self._helpers: list[threading.Thread] = []
        self._waiting: SimpleQueue[_Task | None] = SimpleQueue()

    def map(
        self, function: Callable[[Item], Result], items: Sequence[Item], ahead: int
    ) -> Iterator[Result]:
        while len(self._helpers) < min(self._n_helpers, len(items) - 1):
            helper = threading.Thread(target=self._help, name="elmx", daemon=True)
            helper.start()
            self._helpers.append(helper)
        tasks: deque[_Task] = deque()
        try:
            for item in items:
                if len(tasks) == ahead:
                    yield self._result(tasks.popleft())
                tasks.append(task := _Task(function, item))
                self._waiting.put(task)
            while tasks:
                yield self._result(tasks.popleft())
        except BaseException as error:
            for task in tasks:
                task.cancelled = True
            # A caller that catches an error may go on, so nothing must still be at work.
            if isinstance(error, Exception):
                for task in tasks:
                    self._finish(task)
            raise

    def _help(self) -> None:
        limit_new_thread()
        while (task := self._waiting.get()) is not None:
            if self.closing:
                task.cancelled = True
            task.run(catch=BaseException)
            del task  # An idle helper must not keep a result alive.

    def _finish(self, task: _Task) -> None:
        self.owner_in_task = True
        try:
            while not task.done and (other := self._waiting.get_nowait()):
                other.run(catch=Exception)
        except Empty:
            task.unfinished.acquire()
        finally:
            self.owner_in_task = False

    def _result(self, task: _Task) -> Any:
        self._finish(task)
        if task.error is not None:
            try:
                raise task.error
            finally:
                task.error = None  # Its traceback refers to the task.
        return task.result

    def close(self) -> None:
        self.closing, self.owner = True, None
        for _ in range(self._n_helpers):
            self._waiting.put(None)
        for helper in self._helpers:
            helper.join()
        self.closing = False


class Workers:
    """A thread pool for one ``with`` block. Outside such a block it runs everything in place.

    Results come back in order, so a sum over them does not depend on the thread count.
    `deadline` is a time on the clock of `time.monotonic`. Work stops for it only where it asks.
    """

    def __init__(self, n_jobs: int | None = 1, deadline: float = math.inf) -> None:
        self.n_threads, self.deadline = thread_count(n_jobs), deadline
        self._pool: _ThreadPool | None = None
        self._outer: _ThreadPool | None = None

    def __enter__(self) -> Workers:
        if self.n_threads > 1:
            self._pool = _ThreadPool(self.n_threads - 1)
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
        """Yield `function` of each item. Called from within a task, it runs in place."""
        # Staying only a little ahead bounds the memory that finished results hold.
        return self._map(function, items, ahead=2 * self.n_threads)

    def run(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        return list(self._map(function, items, ahead=len(items)))

    def share(
        self, function: Callable[[Item, Workers], Result], items: Sequence[Item]
    ) -> list[Result]:
        """`run` for a few long tasks. Each also gets workers with its share of the threads."""
        if len(items) < 2 or self.n_threads < 2 * len(items) or self._pool is None:
            return self.run(lambda item: function(item, self), items)

        def with_own_threads(item: Item) -> Result:
            with Workers(self.n_threads // len(items), self.deadline) as inner:
                inner._outer = self._pool
                return function(item, inner)

        return self.run(with_own_threads, items)

    def _map(
        self, function: Callable[[Item], Result], items: Sequence[Item], ahead: int
    ) -> Iterator[Result]:
        pool = self._pool
        if self._outer and self._outer.closing:
            raise CancelledError
        if (
            pool
            and len(items) > 1
            and pool.owner == threading.get_ident()
            and not pool.owner_in_task
        ):
            yield from pool.map(function, items, ahead)
            return
        for item in items:
            # After Ctrl-C, a long task ends here and not at its last item.
            if pool and pool.closing:
                raise CancelledError
            yield function(item)


def even_slices(n: int, longest: int, multiple_of: int = 1) -> list[slice]:
    """Split range(n) evenly into the fewest slices of at most `longest`, or the next multiple."""
    count = -(-n // max(longest, 1))
    count = min(n, -(-count // multiple_of) * multiple_of)
    return [slice(n * i // count, n * (i + 1) // count) for i in range(count)]
