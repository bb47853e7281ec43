"""The public tables that tests and benchmarks read, and the LEA-EELM paper's splits of them."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

DATA_DIR = Path(os.environ.get("ELMX_DATA", Path(__file__).parents[2] / "shared" / "data"))

# Training, validation and test rows, and the width.
PAPER_PROTOCOL = {
    "sinc": (5000, 2500, 2500, 20),
    "abalone": (2177, 1000, 1000, 25),
    "boston": (256, 100, 150, 50),
    "california": (12640, 4000, 4000, 20),
    "vehicle": (446, 100, 300, 50),
    "pima": (576, 96, 96, 20),
    "segment": (1491, 413, 406, 100),
    "satellite": (3216, 1609, 1610, 100),
    "letter": (12001, 3997, 4002, 200),
}
CLASS_TABLES = {"vehicle", "pima", "segment", "satellite", "letter"}


def load(name, seed=0):
    """The numeric columns and the target."""
    if name == "sinc":
        x = np.random.default_rng(seed).uniform(-10, 10, 10_000)
        return x[:, None], np.sinc(x / np.pi)
    frame = pd.read_csv(next(DATA_DIR.glob(f"{name}.csv*")))
    y = frame.pop("target").to_numpy()
    return np.ascontiguousarray(frame.select_dtypes("number"), np.float64), y


def paper_split(name, seed):
    """(X, y) for training, validation and test."""
    X, y = load(name, seed)
    parts = []
    for size in PAPER_PROTOCOL[name][:2]:
        strata = y if name in CLASS_TABLES else None
        X_part, X, y_part, y = train_test_split(
            X, y, train_size=size, stratify=strata, random_state=seed
        )
        parts.append((X_part, y_part))
    return (*parts, (X, y))
