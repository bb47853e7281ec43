"""The papers' tables, from a folder of CSV files or from OpenML."""

from __future__ import annotations

import warnings
from http.client import HTTPException
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.datasets import fetch_openml

from elmx._typing import Floats


class OpenMLTable(NamedTuple):
    openml_id: int
    n_rows: int
    n_features: int
    classify: bool = False


SOURCES = {
    "abalone": OpenMLTable(183, 4177, 8),
    "auto_mpg": OpenMLTable(196, 398, 7),
    "auto_price": OpenMLTable(207, 159, 15),
    "boston": OpenMLTable(531, 506, 13),
    "breast_cancer_wpbc": OpenMLTable(191, 194, 32),
    "california": OpenMLTable(537, 20640, 8),
    "census_house_8l": OpenMLTable(218, 22784, 8),
    "letter": OpenMLTable(6, 20000, 16, classify=True),
    "pima": OpenMLTable(37, 768, 8, classify=True),
    "satellite": OpenMLTable(294, 6435, 36, classify=True),
    "segment": OpenMLTable(36, 2310, 19, classify=True),
    "vehicle": OpenMLTable(54, 846, 18, classify=True),
}


def _from_folder(name: str, folder: Path) -> tuple[pd.DataFrame, pd.Series]:
    paths = [path for suffix in (".csv", ".csv.gz") if (path := folder / (name + suffix)).is_file()]
    if not paths:
        raise FileNotFoundError(f"There is no {name}.csv or {name}.csv.gz in {folder}.")
    frame = pd.read_csv(paths[0])
    return frame.iloc[:, :-1], frame.iloc[:, -1]


def _usual_california(X: pd.DataFrame, y: pd.Series) -> tuple[pd.DataFrame, pd.Series]:
    """From StatLib's totals and dollars, to averages per household and units of $100,000."""
    averages = X[["total_rooms", "total_bedrooms", "population"]].div(X["households"], axis=0)
    columns = [
        X["median_income"],
        X["housing_median_age"],
        averages["total_rooms"],
        averages["total_bedrooms"],
        X["population"],
        averages["population"],
        X["latitude"],
        X["longitude"],
    ]
    return pd.concat(columns, axis=1), y / 100_000


def _from_openml(name: str) -> tuple[pd.DataFrame, pd.Series]:
    try:
        # Its warnings are of retries. If the last try fails too, the error below says so.
        with warnings.catch_warnings(action="ignore"):
            X, y = fetch_openml(
                data_id=SOURCES[name].openml_id,
                as_frame=True,
                return_X_y=True,
                # scikit-learn takes every category for text, and pandas 3.1 gives it numbers.
                read_csv_kwargs={"dtype": None},
            )
        return _usual_california(X, y) if name == "california" else (X, y)
    # A refusal, or a page that is not the JSON or ARFF expected, ends in almost any error.
    except (OSError, HTTPException, EOFError, ValueError, LookupError, TypeError) as error:
        raise OSError(
            f"Cannot fetch {name} from OpenML ({type(error).__name__}: {error}). To work offline, "
            f"pass --data DIR, a folder with {name}.csv: a header line, the features, and the "
            "target last."
        ) from error


def _numbers(name: str, column: pd.Series) -> Floats:
    try:
        values = pd.to_numeric(column.astype(object)).astype(float)
    except ValueError as error:
        raise ValueError(f"The column {column.name!r} of {name} is not numeric: {error}") from None
    return values.fillna(values.median()).to_numpy()


def load_table(name: str, folder: Path | None) -> tuple[Floats, np.ndarray]:
    """Numeric features with blanks set to the median, and the target.

    Abalone's first column, the sex, is coded 0 to 2.
    """
    source = SOURCES[name]
    X, y = _from_openml(name) if folder is None else _from_folder(name, folder)
    if X.shape != (source.n_rows, source.n_features) or y.isna().any():
        raise ValueError(
            f"{name} should have {source.n_rows:,} rows with a target and {source.n_features} "
            f"features; this copy has {y.count():,} and {X.shape[1]}."
        )
    columns = [X.iloc[:, j] for j in range(X.shape[1])]
    if name == "abalone":
        columns[0] = pd.Series(pd.factorize(columns[0].astype(str), sort=True)[0])
    features = np.column_stack([_numbers(name, column) for column in columns])
    if source.classify:
        return features, pd.factorize(y.astype(str), sort=True)[0]
    return features, _numbers(name, y)


def sinc(noise: float = 0.0) -> tuple[Floats, Floats, Floats]:
    """10,000 points uniform on (−10, 10), their targets with uniform noise, and without."""
    rng = np.random.default_rng(0)
    X = rng.uniform(-10, 10, (10_000, 1))
    clean = np.sinc(X[:, 0] / np.pi)
    return X, clean + rng.uniform(-noise, noise, len(X)), clean
