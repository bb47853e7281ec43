"""How a paper's experiments are described."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

import elmx
from elmx.study._data import Dataset, Split


@dataclass(frozen=True)
class Experiment:
    """Methods on some data sets. `methods` takes the data set, and whether to be quick."""

    name: str
    datasets: tuple[str, ...]
    methods: Callable[[Dataset, bool], Mapping[str, Any]]
    n_runs: int
    optional: bool = False
    """Whether it is left out if its table is missing, unless it was asked for by name."""


@dataclass(frozen=True)
class Section:
    """One table of the report: some of an experiment's methods, beside the paper's tables."""

    title: str
    note: str
    experiment: str
    published_tables: tuple[int, ...] = ()
    reference: str | None = None
    methods: tuple[str, ...] | None = None
    figure: str | None = None
    metric: str | None = None
    source: str | None = None
    """Whose published tables those are, if not the paper's."""


@dataclass(frozen=True)
class Protocol:
    title: str
    paper: str
    citation: str
    load: Callable[[str, Path | None], Dataset]
    experiments: tuple[Experiment, ...]
    sections: tuple[Section, ...]
    published_names: Mapping[str, str] = field(default_factory=dict)
    """Where the paper calls a data set by another name."""


def auto_elm(split: Split, quick: bool) -> Any:
    """AutoELM holds out rows itself, so it gets the validation rows for training too."""
    kind = elmx.AutoELMClassifier if split.data.classify else elmx.AutoELMRegressor
    X, y = split.X_train, split.y_train
    if split.X_val is not None:
        X, y = np.concatenate([X, split.X_val]), np.concatenate([y, split.y_val])
    return kind(effort="fast" if quick else "balanced", random_state=split.seed).fit(X, y)


def reselected(split: Split, model: Any, **change: Any) -> Any:
    return model.reselect(split.X_train, split.y_train, split.X_val, split.y_val, **change)
