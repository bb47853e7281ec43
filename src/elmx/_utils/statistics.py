"""The statistics of a comparison over paired runs."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from elmx._typing import Floats


def mean_and_margin(scores: ArrayLike) -> tuple[float, float]:
    """The mean, and half the width of its 95% t interval. NaN stands for a missing run."""
    values = np.asarray(scores, dtype=float)
    values = values[~np.isnan(values)]
    if len(values) < 2:
        return (values[0] if len(values) else np.nan), np.nan
    with np.errstate(over="ignore", invalid="ignore"):
        return values.mean(), stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)


def wilcoxon(first: Floats, second: Floats) -> float:
    """The two-sided p-value of the signed-rank test. Runs that tie carry no evidence."""
    differences = (first - second)[~np.isclose(first, second, rtol=1e-12, atol=0)]
    if not len(differences):
        return 1.0
    # Rounding gives equal ranks to equal differences, such as one more row right out of 96.
    return float(stats.wilcoxon([float(f"{value:.9e}") for value in differences]).pvalue)


def holm(p_values: ArrayLike) -> Floats:
    """Holm's step-down correction for a family of tests."""
    values = np.asarray(p_values, dtype=float)
    order, adjusted = np.argsort(values), np.empty(len(values))
    adjusted[order] = np.maximum.accumulate(values[order] * np.arange(len(values), 0, -1))
    return np.minimum(adjusted, 1)
