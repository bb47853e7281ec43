"""A pool of threads whose tasks can submit tasks of their own.

A thread that waits for a task runs others meanwhile, but none that is nested less deeply. Those
are longer, and would hold up the result that it waits for.
"""

from __future__ import annotations

import threading
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextvars import ContextVar, copy_context
from queue import SimpleQueue
from typing import Any, TypeVar

from elmx._utils.blas import limit_new_thread

Item = TypeVar("Item")
Result = TypeVar("Result")

# How many tasks the running code is nested in.
_DEPTH = ContextVar("depth", default=0)


class _Task:
    """A lighter `Future`, whose locks and conditions would cost more than many a kernel."""

    __slots__ = ("cancelled", "context", "depth", "done", "error", "function", "item", "result")

    def __init__(self, function: Callable[[Any], Any], item: Any) -> None:
        self.function, self.item, self.depth = function, item, _DEPTH.get()
        # So that `np.errstate` holds on whichever thread takes the task.
        self.context = copy_context()
        self.context.run(_DEPTH.set, self.depth + 1)
        self.cancelled = self.done = False
        self.result: Any = None
        self.error: BaseException | None = None

    def run(self, catch: type[BaseException]) -> None:
        try:
            if not self.cancelled:
                self.result = self.context.run(self.function, self.item)
        except catch as error:
            self.error = error


class ThreadPool:
    """Helper threads, started when first needed. The caller takes tasks too, and does not idle."""

    def __init__(self, n_helpers: int) -> None:
        self.is_open, self.is_closing = True, False
        self._n_helpers, self._n_unfinished = n_helpers, 0
        # One id for each task that has submitted others. Its thread is free to run them.
        self._parents: set[int] = set()
        self._helpers: list[threading.Thread] = []
        self._waiting: defaultdict[int, deque[_Task]] = defaultdict(deque)
        # Ctrl-C can leave a `Condition` locked, since that is written in Python. These are not.
        self._lock = threading.Lock()
        self._sleepers: list[SimpleQueue[None]] = []

    def map(
        self, function: Callable[[Item], Result], items: Sequence[Item], ahead: int
    ) -> Iterator[Result]:
        tasks: deque[_Task] = deque()
        try:
            for item in items:
                # While every thread has a task, handing one over would only wake them in vain.
                is_busy = self._n_unfinished - len(self._parents) > self._n_helpers
                if not tasks and self.is_open and is_busy:
                    yield function(item)
                    continue
                if _DEPTH.get():
                    self._parents.add(id(tasks))
                if len(tasks) == ahead:
                    yield self._result(tasks.popleft())
                tasks.append(task := _Task(function, item))
                self._submit(task)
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
        finally:
            self._parents.discard(id(tasks))

    def _wake_all(self) -> None:
        """Call it with the lock held."""
        for sleeper in self._sleepers:
            sleeper.put(None)
        self._sleepers.clear()

    def _submit(self, task: _Task) -> None:
        with self._lock:
            if not self.is_open:
                raise CancelledError
            self._waiting[task.depth].append(task)
            self._n_unfinished += 1
            # The caller will take one task itself.
            if len(self._helpers) < min(self._n_helpers, self._n_unfinished - 1):
                helper = threading.Thread(target=self._help, name="elmx", daemon=True)
                helper.start()
                self._helpers.append(helper)
            self._wake_all()

    def _next(self, awaited: _Task | None) -> _Task | None:
        """The deepest task to run. None once the `awaited` one is done, or the pool closes."""
        least_depth = awaited.depth if awaited else 0
        while True:
            with self._lock:
                if not self.is_open or (awaited and awaited.done):
                    return None
                deepest = max((depth for depth, own in self._waiting.items() if own), default=-1)
                if deepest >= least_depth:
                    return self._waiting[deepest].popleft()
                sleeper: SimpleQueue[None] = SimpleQueue()
                self._sleepers.append(sleeper)
            sleeper.get()

    def _work(self, awaited: _Task | None, catch: type[BaseException]) -> None:
        while task := self._next(awaited):
            task.run(catch)
            with self._lock:
                task.done = True
                self._n_unfinished -= 1
                self._wake_all()
            del task  # An idle thread must not keep a result alive.

    def _help(self) -> None:
        limit_new_thread()
        self._work(None, catch=BaseException)

    def _finish(self, task: _Task) -> None:
        # Ctrl-C must leave at once, and not wait its turn as a task's error.
        self._work(task, catch=Exception)

    def _result(self, task: _Task) -> Any:
        self._finish(task)
        if not task.done:
            raise CancelledError
        if task.error is not None:
            try:
                raise task.error
            finally:
                task.error = None  # Its traceback refers to the task.
        return task.result

    def close(self) -> None:
        """Tasks that are still at work end when they next ask for the pool."""
        with self._lock:
            self.is_open, self.is_closing = False, True
            self._wake_all()
        for helper in self._helpers:
            helper.join()
        self._waiting.clear()
        self.is_closing = False
