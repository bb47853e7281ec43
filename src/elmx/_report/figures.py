"""The report's figures, as images that the page holds itself."""

from __future__ import annotations

import base64
import io
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from elmx import plot
from elmx.estimators.auto.terms import column_term

_N_EFFECTS = 6
_MOST_CATEGORIES = 12
_LEAST_IMPORTANCE = 0.002


@dataclass(frozen=True)
class Image:
    caption: str
    source: str


def _image(caption: str, draw: Callable[..., Any]) -> Image:
    figure, file = Figure((4.4, 3.2), layout="constrained"), io.BytesIO()
    # A letter that the font lacks is no fault of the model's, and the tables show it.
    with warnings.catch_warnings(action="ignore"):
        draw(ax=figure.subplots())
        figure.savefig(file, format="png", dpi=150, metadata={"Software": None})
    return Image(caption, "data:image/png;base64," + base64.b64encode(file.getvalue()).decode())


def fit_figures(estimator: Any, X: Any, y: Any) -> list[Image]:
    """Of how the predictions meet the targets. Of several targets, the last."""
    if hasattr(estimator, "classes_"):
        caption = "Calibration: a curve near the diagonal means that the probabilities hold"
        return [_image(caption, partial(plot.calibration, estimator, X, y))]
    images = [_image("Residuals", partial(plot.residuals, estimator, X, y))]
    if estimator._model.intervals.most_coverage >= 0.9:
        images.append(_image("90% intervals", partial(plot.intervals, estimator, X, y)))
    return images


def importance_figure(estimator: Any) -> Image:
    return _image("Importances", partial(plot.importances, estimator, max_columns=12))


def effect_figures(estimator: Any) -> list[Image]:
    """For the main columns. Of several outputs, each shows the one that it moves most."""
    model = estimator._model
    images: list[Image] = []
    if estimator.encoder_ is None or model.background is None:
        return images
    for column in np.argsort(-model.importances, kind="stable")[:_N_EFFECTS].tolist():
        if model.importances[column] < _LEAST_IMPORTANCE or column in model.sources.words:
            continue
        term = column_term(model.profiles(), estimator.encoder_, column, _MOST_CATEGORIES)
        caption, output = term.name, 0
        if term.scores.ndim == 2:
            output = int(np.ptp(term.scores, axis=0).argmax())
            names = getattr(estimator, "classes_", None)
            caption += f", for output {output}" if names is None else f", for class {names[output]}"
        images.append(_image(caption, partial(plot.term, term, output=output)))
    return images
