"""A table gives the same column types and predictions in every file format and kind of frame."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline

import elmx
from elmx.preprocessing import TableEncoder
from tests.cli.houses import delimited, workbook

pytestmark = pytest.mark.filterwarnings("ignore::elmx.ColumnWarning")

START = pd.Timestamp("2020-01-01")


def times(rng, n, unit):
    return (START + pd.to_timedelta(rng.integers(1000, size=n), unit)).to_pydatetime().tolist()


def written(form, values):
    return [form.format(value) for value in values]


def with_strays(rng, n):
    return [f"{v} - {v + 9}" if v < 5 else str(v) for v in rng.permutation(n)]


# Each kind of column: what it must be read as, and how to draw its cells.
COLUMNS = {
    "decimals": ("numeric", lambda rng, n: rng.normal(0, 900, n).round(3).tolist()),
    "counts": ("numeric", lambda rng, n: rng.integers(-5, 5000, n).tolist()),
    "prices": ("numeric", lambda rng, n: written("${:,.2f}", rng.random(n) * 9000)),
    "commas": ("numeric", lambda rng, n: written("{},5 kg", rng.integers(90, size=n))),
    "shares": ("numeric", lambda rng, n: written("{}%", rng.integers(100, size=n))),
    "waits": ("numeric", lambda rng, n: written("2h {}m", rng.integers(60, size=n))),
    "strays": ("numeric", with_strays),
    "flags": ("boolean", lambda rng, n: (rng.random(n) < 0.5).tolist()),
    "days": ("date", lambda rng, n: times(rng, n, "D")),
    "times": ("date", lambda rng, n: times(rng, n, "min")),
    "day first": ("date", lambda rng, n: written("{:%d/%m/%Y}", times(rng, n, "D"))),
    "zoned": ("date", lambda rng, n: written("{:%Y%m%dT%H%M%S}+0100", times(rng, n, "h"))),
    "towns": ("categorical", lambda rng, n: rng.choice(["Köln", 'a "b", c', "d\ne"], n).tolist()),
    "slips": ("categorical", lambda rng, n: ["ELM", "Ash "] + ["Elm", "Ash"] * (n // 2 - 1)),
    "codes": ("categorical", lambda rng, n: written("{:05}", rng.integers(4, size=n))),
    "shops": ("categorical", lambda rng, n: written("s{}", rng.integers(45, size=n))),
    "ids": ("identifier", lambda rng, n: written("order {}", range(n))),
    "nothing": ("empty", lambda rng, n: [None] * n),
}
N_SEEDS = 9


def random_table(seed):
    """Every kind of column comes up in some table, beside others at random."""
    rng = np.random.default_rng(seed)
    n_rows = 2 * rng.integers(40, 70)
    names = {"decimals", *list(COLUMNS)[seed::N_SEEDS], *rng.choice(list(COLUMNS), 4).tolist()}
    columns = {name: COLUMNS[name][1](rng, n_rows) for name in rng.permutation(sorted(names))}
    for cells in columns.values():
        for row in rng.integers(n_rows, size=rng.choice([0, 6])):
            cells[row] = None
    return {str(name): cells for name, cells in columns.items()}, rng.normal(size=n_rows).round(6)


def write_files(columns):
    rows = [list(columns), *map(list, zip(*columns.values(), strict=True))]
    records = (json.dumps(dict(zip(columns, row, strict=True)), default=str) for row in rows[1:])
    Path("a.csv").write_bytes(delimited(rows))
    Path("a.xlsx").write_bytes(workbook(S=rows))
    Path("a.jsonl").write_text("\n".join(records))
    pl.DataFrame(columns).write_parquet("a.parquet")
    return ["a.csv", "a.xlsx", "a.jsonl", "a.parquet"]


@pytest.mark.parametrize("seed", range(N_SEEDS))
def test_every_format_gives_the_same_model(succeed, seed):
    columns, y = random_table(seed)
    frames = [pd.DataFrame(columns), pl.DataFrame(columns)]
    names = write_files(columns | {"y": y.tolist()})
    models = [
        make_pipeline(TableEncoder(random_state=0), elmx.ELMRegressor(random_state=0)).fit(X, y)
        for X in frames
    ]
    expected = models[0].predict(frames[0])
    for name, later in zip(names, np.roll(names, seed), strict=True):
        succeed("fit", name, "--target", "y", "--model", "elm", "-o", "m")
        assert_allclose(succeed("predict", "m", later).table["prediction"], expected, atol=1e-7)
        models.append(elmx.load("m"))
    for model in models:
        assert model[0].column_kinds_ == {name: COLUMNS[name][0] for name in columns}
        for X in frames:
            assert_allclose(model.predict(X), expected, atol=1e-7)
