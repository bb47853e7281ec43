"""Lets estimators share the numpydoc sections that would otherwise be written twice."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import TypeVar

Documented = TypeVar("Documented")

_EXAMPLES = "Examples\n--------"


def with_sections(*sections: str) -> Callable[[Documented], Documented]:
    """A class decorator that puts `sections` between the docstring's summary and its examples."""

    def insert(cls: Documented) -> Documented:
        summary, heading, examples = inspect.cleandoc(cls.__doc__ or "").partition(_EXAMPLES)
        parts = [summary.strip(), *map(inspect.cleandoc, sections), heading + examples]
        cls.__doc__ = "\n\n".join(filter(None, parts)) + "\n"
        return cls

    return insert
