"""Made-up tables of the kinds that people bring to a booster. Each draw has its own sizes."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass
class Table:
    """The last quarter is the test set. With `time`, the rows are in its order."""

    X: pd.DataFrame
    y: np.ndarray
    has_classes: bool = False
    time: str | None = None


FAMILIES: dict[str, Callable[[np.random.Generator], Table]] = {}


def _family(function):
    FAMILIES[function.__name__] = function
    return function


def _between(rng, least, most):
    """Evenly on a log scale."""
    return round(least * (most / least) ** rng.random())


def _normal_columns(rng, n_rows, n_columns):
    return pd.DataFrame(rng.normal(size=(n_rows, n_columns))).add_prefix("x")


def _names(codes):
    return [f"k{code}" for code in codes]


def _with_noise(rng, mean, share):
    return np.asarray(mean + rng.normal(0, share * np.std(mean), len(mean)))


def _outcomes(rng, logits):
    return (rng.logistic(size=len(logits)) < np.asarray(logits)).astype(int)


@_family
def codes_as_numbers(rng):
    """Shops and departments are whole numbers, and nobody has declared them as categories."""
    n_shops, n_departments = _between(rng, 30, 600), _between(rng, 4, 20)
    n = n_shops * _between(rng, 30, 80)
    shop, department = rng.integers(n_shops, size=n), rng.integers(n_departments, size=n)
    X = _normal_columns(rng, n, 3).assign(shop=1000 + 7 * shop, department=department)
    mean = rng.normal(size=n_shops)[shop] + rng.normal(size=n_departments)[department] + X.x0
    return Table(X, _with_noise(rng, mean, 0.3))


@_family
def nearly_linear(rng):
    """Many small linear effects, on correlated columns, and two that are not linear."""
    n, width = _between(rng, 2000, 15_000), _between(rng, 30, 250)
    X = _normal_columns(rng, n, width) + rng.normal(size=(n, 4)) @ rng.normal(0, 0.4, (4, width))
    linear = X @ rng.normal(size=width)
    mean = linear / linear.std() + 0.8 * (X.x0 > 0.5) + 0.5 * np.abs(X.x1)
    return Table(X, _with_noise(rng, mean, 0.2))


@_family
def clicks(rng):
    """A rare outcome, by several columns of categories whose sizes have long tails."""
    n, columns, logits = _between(rng, 10_000, 60_000), {}, -3.0
    for name in ("site", "advert", "device", "region"):
        size = _between(rng, 10, 3000)
        shares = 1 / np.arange(1, size + 1)
        codes = rng.choice(size, n, p=shares / shares.sum())
        columns[name], logits = _names(codes), logits + rng.normal(0, 0.8, size)[codes]
    return Table(pd.DataFrame(columns), _outcomes(rng, logits), has_classes=True)


@_family
def curve_by_segment(rng):
    """Each segment responds from a threshold of its own, and a blank has an effect too."""
    n_segments = _between(rng, 4, 60)
    n = max(n_segments * _between(rng, 100, 400), 2000)
    segment, X = rng.integers(n_segments, size=n), _normal_columns(rng, n, 5)
    start, height = rng.normal(size=(2, n_segments))
    is_blank = rng.random(n) < 0.15
    mean = 2 * height[segment] * (X.x0 > start[segment]) + np.where(is_blank, 1, X.x1 / 2)
    X = X.assign(x1=X.x1.mask(is_blank), segment=_names(segment))
    return Table(X, _with_noise(rng, mean, 0.3))


@_family
def price_times_quantity(rng):
    """Effects multiply, so the target has a long tail."""
    n, n_products = _between(rng, 3000, 30_000), _between(rng, 10, 200)
    product, quantity = rng.integers(n_products, size=n), 1 + rng.poisson(3, n)
    discount = rng.choice([0, 0.1, 0.25], n)
    mean = rng.lognormal(3, 0.8, n_products)[product] * quantity * (1 - discount)
    X = pd.DataFrame({"product": _names(product), "quantity": quantity, "discount": discount})
    return Table(X, mean * rng.lognormal(0, 0.1, n))


@_family
def many_weak_flags(rng):
    """Hundreds of sparse yes-or-no columns, as from diagnoses or a basket."""
    n, width = _between(rng, 3000, 15_000), _between(rng, 100, 700)
    flags = (rng.random((n, width)) < np.geomspace(0.2, 0.003, width)).astype(float)
    logits = flags @ rng.normal(0, 0.8, width)
    X = pd.DataFrame(flags).add_prefix("flag")
    return Table(X, _outcomes(rng, logits - logits.mean()), has_classes=True)


@_family
def three_categories_together(rng):
    """A tariff: the rate depends on three columns at once."""
    sizes = [_between(rng, 3, 12) for _ in range(3)]
    n = max(int(np.prod(sizes)) * _between(rng, 20, 60), 2000)
    codes = tuple(rng.integers(size, size=n) for size in sizes)
    X = _normal_columns(rng, n, 2).assign(**{f"c{j}": _names(own) for j, own in enumerate(codes)})
    return Table(X, _with_noise(rng, rng.normal(size=sizes)[codes] + X.x0 / 2, 0.2))


@_family
def many_classes(rng):
    n_classes, width = _between(rng, 20, 60), _between(rng, 8, 30)
    y = rng.integers(n_classes, size=n_classes * _between(rng, 30, 60))
    centres = rng.normal(size=(n_classes, width)) * 4 / np.sqrt(width)
    return Table(_normal_columns(rng, len(y), width) + centres[y], y, has_classes=True)


def _panel(n_days, n_series):
    day, series = np.divmod(np.arange(n_days * n_series), n_series)
    dates = pd.Timestamp("2022-03-01") + pd.to_timedelta(day, "D")
    return pd.DataFrame({"day": dates, "series": _names(series)}), day, series


@_family
def random_walks(rng):
    """The last level is the best forecast."""
    n_days, n_series = _between(rng, 200, 800), _between(rng, 3, 30)
    X, _, _ = _panel(n_days, n_series)
    levels = 100 + rng.normal(size=(n_days, n_series)).cumsum(axis=0)
    return Table(X, levels.ravel() + rng.normal(size=len(X)), time="day")


@_family
def shops_that_open(rng):
    """Some series begin shortly before the forecast does. All share the weekend."""
    n_days, n_series = _between(rng, 200, 700), _between(rng, 8, 40)
    X, day, series = _panel(n_days, n_series)
    opening = np.where(rng.random(n_series) < 0.3, rng.uniform(0.65, 0.72, n_series) * n_days, 0)
    mean = rng.lognormal(4, 0.7, n_series)[series] * np.where(day % 7 > 4, 1.4, 1)
    is_open = day >= opening[series]
    return Table(X[is_open].reset_index(drop=True), rng.poisson(mean[is_open]) * 1.0, time="day")


@_family
def own_seasons_and_trends(rng):
    n_days, n_series = _between(rng, 1100, 1800), _between(rng, 3, 15)
    X, day, series = _panel(n_days, n_series)
    phase, slope, level = rng.normal(size=(3, n_series))
    season = np.sin(2 * np.pi * day / 365.25 + 2 * phase[series])
    mean = 10 * level[series] + 5 * season + 4 * slope[series] * day / 365
    return Table(X, mean + rng.normal(0, 2, len(X)), time="day")
