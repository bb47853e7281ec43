"""Holds BLAS at one thread while elmx's own threads work, and puts every limit back.

The limit of pthreads OpenBLAS, which the NumPy and SciPy wheels hold, is process-wide. Those of
MKL and of OpenBLAS on OpenMP belong to the thread that sets them.
"""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

# Libraries are sought once, so SciPy's BLAS and scikit-learn's OpenMP must be loaded by then.
import scipy.linalg  # noqa: F401
import sklearn  # noqa: F401
from threadpoolctl import ThreadpoolController

_OPENBLAS_NAMES = [
    f"{a}openblas_{{}}_num_threads{b}" for a in ("", "scipy_") for b in ("", "64_", "_64")
]


class _ThreadLimit(NamedTuple):
    get: Callable[[], int]
    set: Callable[[int], Any]
    set_returns_previous: bool = False


class _Libraries(NamedTuple):
    process_wide: list[_ThreadLimit]
    per_thread: list[_ThreadLimit]
    openmp: list[_ThreadLimit]


def _native_limit(openblas: Any) -> _ThreadLimit:
    """threadpoolctl's setter ignores every thread but the one that set a limit first.

    The last fit to finish is often on another. These functions are not for OpenBLAS on OpenMP,
    where a call can make a later parallel region hang (version 0.3.34).
    """
    name = next(name for name in _OPENBLAS_NAMES if hasattr(openblas, name.format("get")))
    return _ThreadLimit(*(getattr(openblas, name.format(verb)) for verb in ("get", "set")))


@cache
def _libraries() -> _Libraries:
    found = _Libraries([], [], [])
    for library in ThreadpoolController().lib_controllers:
        api, layer = library.internal_api, getattr(library, "threading_layer", None)
        # MKL's setter returns 0 where the thread had no limit of its own. Its getter cannot tell.
        limit = _ThreadLimit(library.get_num_threads, library.set_num_threads, api == "mkl")
        if library.user_api == "openmp":
            found.openmp.append(limit)
        elif api == "mkl" or (api, layer) == ("openblas", "openmp"):
            found.per_thread.append(limit)
        elif api == "openblas":
            found.process_wide.append(_native_limit(library.dynlib))
        # FlexiBLAS only passes a limit on to a library that is listed too.
        elif library.user_api == "blas" and api != "flexiblas":
            found.process_wide.append(limit)
    return found


_Changes = list[tuple[_ThreadLimit, int]]


def _lower_to_one(limits: list[_ThreadLimit]) -> _Changes:
    changes = []
    for limit in limits:
        if (count := limit.get()) != 1:
            previous = limit.set(1)
            changes.append((limit, previous if limit.set_returns_previous else count))
    return changes


def _restore(changes: _Changes) -> None:
    for limit, count in changes:
        limit.set(count)


class _ThreadState(threading.local):
    depth = 0
    changes: _Changes
    openmp_limit: int


_this_thread = _ThreadState()


def openmp_limit() -> int:
    """This thread's limit, which threadpoolctl may have set, as it is apart from the guard."""
    if _this_thread.depth:
        return _this_thread.openmp_limit
    return min([limit.get() for limit in _libraries().openmp], default=sys.maxsize)


def limit_new_thread() -> None:
    """For a thread that starts and ends while another holds the guard."""
    _lower_to_one(_libraries().per_thread)


class _BlasGuard:
    """A thread releases what it acquired.

    Overlapping users share one count of the process-wide limits. Limits of their own, released
    out of order, would leave BLAS stuck at one thread.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users: list[int] = []
        self._changes: _Changes = []

    def acquire(self) -> None:
        libraries = _libraries()
        with self._lock:
            if not self._users:
                self._changes = _lower_to_one(libraries.process_wide)
            self._users.append(threading.get_ident())
        if libraries.per_thread:
            if not _this_thread.depth:
                _this_thread.openmp_limit = openmp_limit()
                _this_thread.changes = _lower_to_one(libraries.per_thread)
            _this_thread.depth += 1

    def release(self) -> None:
        if _this_thread.depth:
            _this_thread.depth -= 1
            if not _this_thread.depth:
                _restore(_this_thread.changes)
        with self._lock:
            self._users.remove(threading.get_ident())
            if not self._users:
                _restore(self._changes)

    def forget_other_threads(self) -> None:
        """After a fork only the forking thread lives, and the others will never release."""
        self._lock = threading.Lock()
        held = bool(self._users)
        self._users = [user for user in self._users if user == threading.get_ident()]
        if held and not self._users:
            _restore(self._changes)


blas_guard = _BlasGuard()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=blas_guard.forget_other_threads)
