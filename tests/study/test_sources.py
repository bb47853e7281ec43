import hashlib
import io
import json
from urllib.error import HTTPError

import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from elmx.study._sources import SOURCES, load_table

NOMINAL = {
    "abalone": ["sex", "target"],
    "auto_mpg": ["cylinders", "model_year", "origin"],
    "boston": ["chas", "rad"],
    "pima": ["target"],
    "vehicle": ["target"],
}


def read(data_dir, name):
    return pd.read_csv(next(data_dir.glob(f"{name}.csv*")))


def replies(name, frame, target="target"):
    """What OpenML sends for a table, by path."""
    number = SOURCES[name].openml_id
    arff = b"@relation t\n@data\n" + frame.to_csv(header=False, index=False, na_rep="?").encode()
    description = {
        "status": "active",
        "format": "ARFF",
        # scikit-learn 1.6.0 goes by the number, and later versions by the address.
        "file_id": "1",
        "url": "https://example.invalid/data/v1/download/1",
        "md5_checksum": hashlib.md5(arff).hexdigest(),
    }
    features = [
        {
            "index": str(index),
            "name": column,
            "data_type": "nominal" if column in NOMINAL.get(name, ()) else "numeric",
            "is_target": str(column == target).lower(),
            "is_ignore": "false",
            "is_row_identifier": "false",
            "number_of_missing_values": str(frame[column].isna().sum()),
        }
        for index, column in enumerate(frame)
    ]
    documents = {
        f"{number}": {"data_set_description": description},
        f"features/{number}": {"data_features": {"feature": features}},
        f"qualities/{number}": {},
    }
    texts = {f"/api/v1/json/data/{k}": json.dumps(v).encode() for k, v in documents.items()}
    return texts | {"/data/v1/download/1": arff}


@pytest.mark.parametrize("name", NOMINAL)
def test_a_fetched_table_equals_the_file(openml, data_dir, name):
    openml |= replies(name, read(data_dir, name))
    for fetched, expected in zip(load_table(name, None), load_table(name, data_dir), strict=True):
        assert_array_equal(fetched, expected)


def test_sex_is_coded_and_a_blank_takes_the_median(openml, data_dir):
    frame = read(data_dir, "abalone")
    frame.loc[0, "length"] = None
    openml |= replies("abalone", frame)
    X, y = load_table("abalone", None)
    assert (*X[0, :2], y[0]) == (2, frame["length"].median(), 15)


def test_california_comes_in_its_usual_form_and_order(openml, data_dir, rng):
    usual = read(data_dir, "california")
    households = (usual["Population"] / usual["AveOccup"]).round()
    columns = {
        "median_house_value": usual["target"] * 100_000,
        "median_income": usual["MedInc"],
        "housing_median_age": usual["HouseAge"],
        "total_rooms": usual["AveRooms"] * households,
        "total_bedrooms": usual["AveBedrms"] * households,
        "population": usual["Population"],
        "households": households,
        "latitude": usual["Latitude"],
        "longitude": usual["Longitude"],
    }
    shuffled = pd.DataFrame(columns).iloc[:, rng.permutation(9)]
    openml |= replies("california", shuffled, "median_house_value")
    X, y = load_table("california", None)
    assert_allclose(X, usual.iloc[:, :-1])
    assert_allclose(y, usual["target"])


def test_a_copy_of_another_size_is_refused(openml, data_dir):
    openml |= replies("abalone", read(data_dir, "abalone")[1:])
    with pytest.raises(ValueError, match=r"4,177 rows.*has 4,176"):
        load_table("abalone", None)


@pytest.mark.parametrize("step", [0, 1, 3], ids=["description", "features", "table"])
@pytest.mark.parametrize("reply", [412, 503, b"<html>Sign in</html>", b"{}", b"[]", b"", b"\xff"])
def test_any_bad_reply_says_how_to_work_offline(openml, data_dir, step, reply):
    openml |= replies("boston", read(data_dir, "boston"))
    path = list(openml)[step]
    openml[path] = HTTPError(path, reply, "no", {}, io.BytesIO()) if type(reply) is int else reply
    with pytest.raises(OSError, match=r"Cannot fetch boston.*--data DIR"):
        load_table("boston", None)
