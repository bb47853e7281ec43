"""Gathers what a report shows, and fills in its template."""

from __future__ import annotations

import warnings
from importlib.metadata import version
from importlib.resources import files
from typing import Any

import jinja2
import numpy as np

from elmx._report.figures import effect_figures, fit_figures, importance_figure
from elmx._report.scored_rows import ScoredRows
from elmx._utils.scores import SCORE_NAMES
from elmx._utils.text import number, printable

_MOST_COLUMNS = 200
_EFFECT_UNITS = {
    "identity": "the prediction",
    "log": "the logarithm of the prediction",
    "logit": "the log odds of the second class",
    "softmax": "a class's score, on the scale of log odds,",
}


def _readings(estimator: Any) -> list[str]:
    """How each column was read."""
    sources = estimator._model.sources
    kinds = estimator._kinds() or ["number"] * estimator.n_features_in_
    read = set(sources.all().tolist()) if estimator.encoder_ is not None else range(len(kinds))
    return [
        "words" if j in sources.words else kind if j in read else f"not used ({kind})"
        for j, kind in enumerate(kinds)
    ]


def _of_rows(estimator: Any, X: Any, y: Any, weights: Any) -> dict[str, Any]:
    """What new rows add to the page. Their warnings go there, and not to the caller."""
    model = estimator._model
    with warnings.catch_warnings(record=True, action="always") as caught:
        predictions = estimator._map_outputs(X, np.transpose).T
        columns = estimator._reader(X, model).read_all()
        found: dict[str, Any] = {"n_rows": len(columns)}
        if model.background is not None:
            found["drift"] = model.drift(columns)
        if y is not None:
            rows = ScoredRows(estimator, columns, predictions, y, weights)
            found["own_scores"] = {score.name: score for score in rows.scores}
            found["fit_figures"] = fit_figures(estimator, X, y)
            if model.background is not None:
                found |= {"segments": rows.worst_segments(), "segment_error": rows.error_name}
    return found | {"warnings": list(dict.fromkeys(str(own.message) for own in caught))}


def _score_name(name: str) -> str:
    return SCORE_NAMES.get(name, name.replace("_", " "))


def render(estimator: Any, X: Any, y: Any, weights: Any) -> str:
    model = estimator._model
    environment = jinja2.Environment(
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda own: printable(str(own)),
    )
    environment.filters |= {"number": number, "score_name": _score_name}
    template = environment.from_string(
        files("elmx._report").joinpath("page.html").read_text("utf-8")
    )
    order = np.argsort(-model.importances, kind="stable")[:_MOST_COLUMNS].tolist()
    return template.render(
        {} if X is None else _of_rows(estimator, X, y, weights),
        title=type(estimator).__name__,
        version=version("elmx"),
        model=model,
        classes=list(getattr(estimator, "classes_", ())),
        held_out_scores={score.name: score for score in model.scores},
        importance_figure=importance_figure(estimator),
        effect_figures=effect_figures(estimator),
        effect_unit=_EFFECT_UNITS[model.loss.link.name],
        order=order,
        names=estimator._names(),
        readings=_readings(estimator),
    )
