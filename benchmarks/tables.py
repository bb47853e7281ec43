"""The public tables that tests and benchmarks read, and the LEA-EELM paper's splits of them."""

import os
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import numpy_recipe
from elmx.study._lea_eelm import WIDTHS, load_data

DATA_DIR = Path(os.environ.get("ELMX_DATA", Path(__file__).parents[2] / "shared" / "data"))


def load(name):
    """The numeric columns and the target."""
    frame = pd.read_csv(next(DATA_DIR.glob(f"{name}.csv*")))
    y = frame.pop("target").to_numpy()
    return np.ascontiguousarray(frame.select_dtypes("number"), np.float64), y


@cache
def _paper_data(name):
    return load_data(name, DATA_DIR)


def paper_split(name, seed):
    return _paper_data(name).split(seed)


def width(data):
    return WIDTHS[data.name]


def prepared(split):
    """As the NumPy recipe takes it."""
    train, validation = (split.X_train, split.y_train), (split.X_val, split.y_val)
    return numpy_recipe.prepare(train, validation, split.data.classify)
