"""Small tables whose truth is known, for the tests of AutoELM."""

import numpy as np
import pandas as pd

from elmx import AutoELMRegressor

GOOD, BAD, FILLER = "great", "awful", ["the", "food", "was", "very", "and", "staff", "we", "had"]


def fast(kind=AutoELMRegressor, **settings):
    return kind(**{"effort": "fast", "random_state": 0} | settings)


def coverage(model, X, y):
    lower, upper = model.predict_interval(X).T
    return np.mean((lower <= y) & (y <= upper))


def categories(codes):
    return [f"k{code}" for code in codes]


def customers(n, seed):
    """Twelve rows each, with constant traits, an effect of spread 1 and noise of 0.3."""
    rng = np.random.default_rng(seed)
    traits, visit = rng.normal(size=(n, 4)).repeat(12, axis=0), rng.normal(size=12 * n)
    X = pd.DataFrame(traits, columns=list("abcd")).assign(visit=visit)
    X.insert(0, "customer", categories(np.arange(12 * n) // 12 + seed * 10**4))
    effects = rng.normal(size=n).repeat(12) + 0.3 * rng.normal(size=12 * n)
    return X, 0.7 * traits[:, 0] + 0.5 * visit + effects


def days(n):
    """A linear trend, a weekend effect and noise of 3."""
    rng, day = np.random.default_rng(0), pd.date_range("2020-01-01", periods=n)
    y = 0.1 * np.arange(n) + 10 * (day.day_of_week.to_numpy() > 4) + 3 * rng.normal(size=n)
    return pd.DataFrame({"day": day, "x": rng.normal(size=n)}), y


def reviews(n, seed, words=(GOOD, BAD, *FILLER), gap=" "):
    """Phrases, and whether each holds the first of the words. The others hold the second."""
    rng = np.random.default_rng(seed)
    liked = rng.random(n) < 0.5
    phrases = np.column_stack([np.where(liked, *words[:2]), rng.choice(words[2:], (n, 6))])
    return [gap.join(phrase) for phrase in rng.permuted(phrases, axis=1)], liked


def pairs(n, seed):
    """Two columns of categories whose combination alone sets the target, with noise of 0.3."""
    rng = np.random.default_rng(seed)
    shop, item = rng.integers(32, size=n), rng.integers(4, size=n)
    effects = np.random.default_rng(0).normal(size=(32, 4))
    X = pd.DataFrame({"shop": categories(shop), "item": categories(item)})
    return X, effects[shop, item] + 0.3 * rng.normal(size=n)
