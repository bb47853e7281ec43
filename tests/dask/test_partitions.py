"""How frames are read and matched up. These need no cluster."""

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

import elmx
from elmx.dask._partitions import raw_partitions
from elmx.dask._table import DaskTable

FEATURES = list("abcde")


@pytest.fixture
def frame(rng):
    values = pd.DataFrame(rng.normal(size=(400, 8)), columns=list("abcdefgw"))
    return values.assign(y=values["a"] * 2, w=values["w"].abs())


@pytest.fixture
def folder(frame, tmp_path):
    for number in range(8):
        frame[number * 50 :][:50].to_parquet(tmp_path / f"{number}.parquet", index=False)
    return tmp_path


def predictions(fit, X, y, weights, frame):
    model = elmx.ELMRegressor(n_hidden=10, alpha=0.1, scaling="standard", random_state=0)
    rows = frame[FEATURES] if hasattr(X, "columns") else frame[FEATURES].to_numpy()
    return fit(model, X, y, weights).predict(rows)


def assert_fits_as_locally(X, y, weights, frame):
    expected = predictions(elmx.ELMRegressor.fit, frame[FEATURES], frame["y"], frame["w"], frame)
    assert_allclose(predictions(elmx.dask.fit, X, y, weights, frame), expected, atol=1e-8)


@pytest.mark.parametrize("filtered", [False, True])
def test_only_the_columns_in_use_are_read_once(folder, monkeypatch, filtered):
    from pyarrow.parquet import ParquetFile

    def read(file, columns=None, **options):
        reads.append(sorted(columns))
        return original(file, columns=columns, **options)

    reads, original = [], ParquetFile.read
    monkeypatch.setattr(ParquetFile, "read", read)
    table = dd.read_parquet(folder)
    table = table[table["g"] > -9] if filtered else table
    dask.compute(*raw_partitions(table[["a", "b"]], table["y"], table["w"]), optimize_graph=False)
    assert reads == [sorted("abwy" + "g" * filtered)] * 8


@pytest.mark.parametrize("persisted", ["whole", "apart"])
def test_parquet_fits_as_locally_however_it_is_persisted(folder, frame, persisted):
    table = dd.read_parquet(folder)
    table = table.persist() if persisted == "whole" else table
    parts = [table[names] for names in (FEATURES, "y", "w")]
    parts = [part.persist() for part in parts] if persisted == "apart" else parts
    assert_fits_as_locally(*parts, frame)


def cut(values, ends):
    pieces = [values.iloc[a:b] for a, b in zip([0, *ends], [*ends, len(values)], strict=True)]
    return dd.from_map(lambda piece: piece, pieces, meta=values.iloc[:0])


def test_any_cuts_are_matched_up(frame, rng):
    for _ in range(10):
        ends = [sorted(rng.choice([0, 1, 7, 200, 399, 400], n)) for n in rng.permutation(5)[:2]]
        X, y = cut(frame[FEATURES], ends[0]), cut(frame["y"], ends[1])
        batches = filter(None, dask.compute(*raw_partitions(X, y, None), optimize_graph=False))
        assert_array_equal(pd.concat([batch.y for batch in batches]), frame["y"])


@pytest.mark.parametrize(
    ("rows", "message"),
    [(slice(None, None, -1), "another index.*persist that frame whole"), (slice(399), "400 rows")],
)
def test_rows_that_do_not_correspond_are_refused(frame, rows, message):
    with pytest.raises(ValueError, match=message):
        elmx.dask.fit(elmx.ELMRegressor(), cut(frame[FEATURES], [9]), cut(frame["y"][rows], []))


def test_x_and_y_share_one_shuffle(frame):
    def scrambled(part):
        return part.sample(frac=1, ignore_index=True)

    keyed = frame.assign(key=np.arange(400))
    left = dd.from_pandas(keyed.drop(columns=["y", "w"]), 2).map_partitions(scrambled)
    table = left.merge(dd.from_pandas(keyed[["key", "y", "w"]], 2), on="key")
    assert_fits_as_locally(table[FEATURES], table["y"], table["w"], frame)


def test_partitions_with_their_own_categories_stay_categorical():
    whole = pd.DataFrame({"shop": [30, 10, None, 20, 10, 40], "y": 0.0}).astype({"shop": "Int64"})
    table = dd.from_pandas(whole, 3).astype({"shop": "category"})
    sample = DaskTable(table[["shop"]], table["y"], None, classify=False).sample(10)
    assert_frame_equal(sample.X, whole[["shop"]].astype("category"))


def test_arrays_of_one_parquet_frame_are_matched_up(folder, frame):
    table = dd.read_parquet(folder)
    assert_fits_as_locally(*(table[names].to_dask_array() for names in (FEATURES, "y", "w")), frame)


def test_labels_of_persisted_columns_can_be_written(folder, frame, tmp_path):
    labels = np.where(frame["y"] > 0, "high", "low")
    model = elmx.ELMClassifier(n_hidden=10, random_state=0).fit(frame[["a", "b"]], labels)
    predicted = elmx.dask.predict(model, dd.read_parquet(folder)[["a", "b"]].persist())
    predicted.to_frame().to_parquet(tmp_path / "out")
    written = dd.read_parquet(tmp_path / "out")["prediction"].compute()
    assert written.tolist() == model.predict(frame[["a", "b"]]).tolist()


@pytest.mark.parametrize("kind", [elmx.ELMRegressor, elmx.AutoELMRegressor])
def test_a_dask_frame_is_refused_by_the_estimators_own_methods(frame, kind):
    with pytest.raises(TypeError, match=r"Use elmx\.dask"):
        kind().fit(dd.from_pandas(frame, 2), frame["y"])
