"""A user's own metrics, in one form: by name, as functions of a model, X and y."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeAlias

from sklearn.metrics import get_scorer

Scorers: TypeAlias = Mapping[str, Callable[[Any, Any, Any], float]]


def _of_predictions(metric: Callable[[Any, Any], float], model: Any, X: Any, y: Any) -> float:
    return metric(y, model.predict(X))


def _as_scorer(metric: Any) -> Callable[[Any, Any, Any], float]:
    if isinstance(metric, str):
        return get_scorer(metric)
    if callable(metric):
        signature = inspect.signature(metric)
        for n_arguments, scorer in ((2, partial(_of_predictions, metric)), (3, metric)):
            try:
                signature.bind(*range(n_arguments))
            except TypeError:
                continue
            return scorer
    raise TypeError(
        "A metric must be a function of (y_true, y_pred) or of (model, X, y), or the name of a "
        f"scikit-learn scorer; got {metric!r}."
    )


def _name(metric: Any) -> str:
    if isinstance(metric, str):
        return metric
    name = getattr(metric.func if isinstance(metric, partial) else metric, "__name__", "")
    return name if name.isidentifier() else "score"


def resolve_metrics(metric: Any) -> Scorers:
    """The scorers that `compare`'s `metric` asks for. None gives none."""
    if metric is None:
        return {}
    if isinstance(metric, Mapping):
        named = dict(metric)
    else:
        listed = metric if isinstance(metric, list | tuple) else [metric]
        named = {_name(each): each for each in listed}
        if len(named) < len(listed):
            raise ValueError("Two metrics have the same name. Give a dict from names to metrics.")
    if not named:
        raise ValueError("metric is empty. Give at least one, or None for accuracy and RMSE.")
    return {name: _as_scorer(each) for name, each in named.items()}
