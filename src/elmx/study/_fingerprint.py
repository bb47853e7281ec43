"""A digest of everything that decides a run, so that saved runs are reused only when they fit."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Mapping
from functools import cache, cached_property, partial
from types import CodeType, MethodType, SimpleNamespace
from typing import Any

import joblib
import sklearn

import elmx

_LIBRARIES = ("elmx", "numpy", "pandas", "polars", "scipy", "sklearn")
_WRAPPERS: dict[type, tuple[str, ...]] = {
    partial: ("func", "args", "keywords"),
    MethodType: ("__func__", "__self__"),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    property: ("fget",),
    cached_property: ("func",),
    type(cache(len)): ("__wrapped__",),
}


def _code(code: CodeType) -> list[Any]:
    """What a function does, whatever file or line it stands on."""
    constants = [
        _code(c)
        if isinstance(c, CodeType)
        else sorted(map(repr, c))
        if isinstance(c, frozenset)
        else repr(c)
        for c in code.co_consts
    ]
    return [code.co_code, code.co_names, constants]


def _global_names(code: CodeType) -> set[str]:
    nested = (_global_names(c) for c in code.co_consts if isinstance(c, CodeType))
    return set(code.co_names).union(*nested)


def _is_released(definition: Any) -> bool:
    """Whether a version number, rather than its code, identifies a function or class."""
    package = (definition.__module__ or "").partition(".")[0]
    return package in sys.stdlib_module_names or package in _LIBRARIES


def _is_bookkeeping(name: str, value: Any) -> bool:
    """What Python and pickle add to a class, such as its line number and caches."""
    return name.startswith(("__", "_abc_")) and not inspect.isfunction(value)


def _name(definition: Any) -> str:
    return f"{definition.__module__}.{definition.__qualname__}"


def _function(function: Any, seen: set[int]) -> Any:
    used = []
    for name in sorted(_global_names(function.__code__) & set(function.__globals__)):
        value = function.__globals__[name]
        # Another module's definitions go by name, so this never walks a whole library.
        is_definition = inspect.isclass(value) or inspect.isroutine(value)
        foreign = is_definition and getattr(value, "__module__", None) != function.__module__
        used.append(_name(value) if foreign and hasattr(value, "__module__") else value)
    cells = [cell.cell_contents for cell in function.__closure__ or ()]
    settings = [function.__defaults__, function.__kwdefaults__, cells, used]
    return [_code(function.__code__), _describe(settings, seen)]


def _describe(value: Any, seen: set[int]) -> Any:
    if inspect.ismodule(value):
        return value.__name__
    if inspect.isfunction(value) or inspect.isclass(value):
        name = _name(value)
        if id(value) in seen or (_is_released(value) and "<locals>" not in name):
            return name
        seen.add(id(value))
        if inspect.isfunction(value):
            return [name, _function(value, seen)]
        own = {k: v for k, v in vars(value).items() if not _is_bookkeeping(k, v)}
        return [name, _describe([own, value.__bases__], seen)]
    for kind, parts in _WRAPPERS.items():
        if isinstance(value, kind):
            return _describe([getattr(value, part) for part in parts], seen)
    if hasattr(value, "get_params"):
        return _describe([type(value), value.get_params(deep=False)], seen)
    if isinstance(value, Mapping):
        return [(repr(key), _describe(item, seen)) for key, item in value.items()]
    if isinstance(value, list | tuple):
        return [_describe(item, seen) for item in value]
    # A scikit-learn scorer can hold a user's function, which pickle would store by name.
    is_scorer = type(value).__module__.startswith("sklearn.metrics")
    is_own = is_scorer or not _is_released(type(value))
    if isinstance(value, SimpleNamespace) or (is_own and hasattr(value, "__dict__")):
        if id(value) in seen:
            return _name(type(value))
        seen.add(id(value))
        return _describe([type(value), vars(value)], seen)
    try:
        return joblib.hash(value)
    except Exception:  # It cannot be pickled, like a lock or an open file: no setting of a run.
        return _name(type(value))


def fingerprint(value: Any) -> str:
    """It follows parameters, data, and the code of the user's own functions and classes."""
    return joblib.hash(repr([elmx.__version__, sklearn.__version__, _describe(value, set())]))
