"""Figures of a fitted model, and for comparing methods. Install the ``plot`` extra for them.

Each function draws on `ax`, or on a new figure, and returns the axes. `scores` maps each
method to its score in every run, as a dict or as a frame with one column per method.
"""

try:
    import matplotlib as _matplotlib  # noqa: F401
except ImportError as error:
    raise ImportError("elmx.plot needs matplotlib. Install elmx with its 'plot' extra.") from error

from elmx.plot._explanations import effect, explanation, importances
from elmx.plot._methods import convergence, ensemble_size, fitted_curves, mean_scores, paired_runs
from elmx.plot._predictions import calibration, intervals, residuals
from elmx.plot._terms import term

__all__ = [
    "calibration",
    "convergence",
    "effect",
    "ensemble_size",
    "explanation",
    "fitted_curves",
    "importances",
    "intervals",
    "mean_scores",
    "paired_runs",
    "residuals",
    "term",
]
