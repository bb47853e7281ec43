"""The sections that every baseline's docstring has."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable
from typing import Any, TypeVar

from sklearn.base import ClassifierMixin

from elmx._utils.docstrings import with_sections

Baseline = TypeVar("Baseline", bound=Any)

LEA_PAPER = """\
"Information-Geometric Selection for Validation-Guided Ensembles of Extreme Learning Machines:
The LEA-EELM Framework" compares with this method."""
QEC_PAPER = """\
"A Novel Meta-ELM with Orthogonal Constraints for Regression Problems" compares with this method."""

_EXAMPLE = """Examples
--------
>>> from sklearn.datasets import {loader}
>>> from elmx.baselines import {name}
>>> X, y = {loader}(return_X_y=True)
>>> {name}(n_hidden=10, random_state=0).fit(X, y).score(X, y) > {score}
True"""


def documented(
    like: str, paper: str, own: str = "", attributes: str = ""
) -> Callable[[Baseline], Baseline]:
    """Add the `own` parameters, then the rest as those of the estimator `like`, and an example."""

    def add_sections(cls: Baseline) -> Baseline:
        described = inspect.cleandoc(own)
        known = re.findall(r"^(\w+) :", described, re.M)
        rest = ", ".join(name for name in inspect.signature(cls).parameters if name not in known)
        shared = f"{rest}\n    As in `elmx.{like}`, with the defaults that the signature shows."
        sections = {
            "Parameters": f"{described}\n{shared}".strip(),
            "Attributes": inspect.cleandoc(attributes),
            "References": paper,
        }
        is_classifier = issubclass(cls, ClassifierMixin)
        loader, score = ("load_iris", 0.7) if is_classifier else ("load_diabetes", 0.1)
        example = _EXAMPLE.format(loader=loader, name=cls.__name__, score=score)
        texts = (f"{name}\n{'-' * len(name)}\n{text}" for name, text in sections.items() if text)
        return with_sections(*(f"\n{text}" for text in (*texts, example)))(cls)

    return add_sections
