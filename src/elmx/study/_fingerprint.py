"""A digest of everything that decides a run, so that saved runs are reused only when they fit."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from functools import partial
from types import CodeType
from typing import Any

import joblib
import numpy as np
import sklearn

import elmx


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
    return package in ("builtins", "abc", "elmx", "numpy", "pandas", "scipy", "sklearn")


def _function(function: Any, seen: set[int]) -> Any:
    names = sorted(_global_names(function.__code__) & set(function.__globals__))
    # Only what its own module defines is followed, so this never walks a whole library.
    used = [
        value
        for value in map(function.__globals__.get, names)
        if getattr(value, "__module__", None) == function.__module__
        or not (inspect.ismodule(value) or inspect.isclass(value) or inspect.isroutine(value))
    ]
    cells = [cell.cell_contents for cell in function.__closure__ or ()]
    settings = [function.__defaults__, function.__kwdefaults__, cells, used]
    return [_code(function.__code__), _describe(settings, seen)]


def _describe(value: Any, seen: set[int]) -> Any:
    if inspect.isfunction(value) or inspect.isclass(value):
        name = f"{value.__module__}.{value.__qualname__}"
        if id(value) in seen or (_is_released(value) and "<locals>" not in name):
            return name
        seen.add(id(value))
        if inspect.isfunction(value):
            return [name, _function(value, seen)]
        own = {k: v for k, v in vars(value).items() if inspect.isfunction(v) or np.isscalar(v)}
        own.pop("__firstlineno__", None)
        return [name, _describe([own, value.__bases__], seen)]
    if isinstance(value, partial):
        return _describe([value.func, value.args, value.keywords], seen)
    if hasattr(value, "get_params"):
        return _describe([type(value), value.get_params(deep=False)], seen)
    if isinstance(value, Mapping):
        return [(repr(key), _describe(item, seen)) for key, item in value.items()]
    if isinstance(value, list | tuple):
        return [_describe(item, seen) for item in value]
    try:
        return joblib.hash(value)
    except Exception:  # It cannot be pickled, like a lock or an open file: no setting of a run.
        return type(value).__qualname__


def fingerprint(value: Any) -> str:
    """It follows parameters, data, and the code of the user's own functions and classes."""
    return joblib.hash(repr([elmx.__version__, sklearn.__version__, _describe(value, set())]))
