"""The papers' estimators at their defaults, beside the same with the papers' settings.

python -m benchmarks.defaults [TABLE ...]
"""

import sys
import warnings

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

import elmx
from benchmarks.tables import DATA_DIR
from benchmarks.timing import geometric_mean, print_table

REGRESSION = (
    *("abalone", "ames", "auto_mpg", "auto_price", "boston", "breast_cancer_wpbc", "california"),
    *("census_house_8l", "concrete", "cpu_act"),
)
CLASSES = ("adult", "letter", "pima", "satellite", "segment", "shuttle", "spambase", "vehicle")
MOST_ROWS = 8000
# For each family, the settings to compare with on n training rows. For the ELM, that is a width
# that ignores the columns.
FAMILIES = {
    "LEAEnsemble": lambda n: {"weight_scale": 1.0},
    "QECELM": lambda n: {"radius": 1.0},
    "MetaQECELM": lambda n: {"radius": 1.0},
    "ELM": lambda n: {"n_hidden": int(np.clip(round(8 * n**0.5), 100, 1000))},
}


def splits(name):
    """A quarter is for testing. A short table's errors are noisy, so it gets more splits."""
    frame = pd.read_csv(next(DATA_DIR.glob(f"{name}.csv*")))
    frame = frame.sample(min(len(frame), MOST_ROWS), random_state=0)
    y = frame.pop("target").to_numpy()
    for seed in range(10 if len(y) < 600 else 3 if len(y) < 2500 else 1):
        X, X_test, y_train, y_test = train_test_split(frame, y, random_state=seed)
        encoder = elmx.preprocessing.TableEncoder()
        yield seed, encoder.fit_transform(X, y_train), y_train, encoder.transform(X_test), y_test


def errors(name, family):
    """Mean test error with the other settings and with the defaults."""
    kind = getattr(elmx, family + ("Classifier" if name in CLASSES else "Regressor"))
    found = []
    for seed, X, y, X_test, y_test in splits(name):
        for settings in (FAMILIES[family](len(y)), {}):
            miss = 1 - kind(random_state=seed, **settings).fit(X, y).score(X_test, y_test)
            found.append(miss if name in CLASSES else miss**0.5)
    return np.reshape(found, (-1, 2)).mean(axis=0)


if __name__ == "__main__":
    warnings.simplefilter("ignore", elmx.ColumnWarning)
    names = sys.argv[1:] or [*REGRESSION, *CLASSES]
    found = np.array([[errors(name, family) for family in FAMILIES] for name in names])
    rows = [
        [name, *(f"{before:.3f} → {after:.3f}" for before, after in own)]
        for name, own in zip(names, found, strict=True)
    ]
    ratios = (f"{geometric_mean(column):.3f}" for column in (found[..., 1] / found[..., 0]).T)
    print_table(["Table", *FAMILIES], [*rows, ["Geometric mean of the ratios", *ratios]])
