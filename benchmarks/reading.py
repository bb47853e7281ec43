"""How long the command line takes to read a long table, beside pandas.

python -m benchmarks.reading [ROWS]
"""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from elmx.cli._reading.examples import read_examples
from elmx.cli._reading.options import ReadOptions
from elmx.cli._reading.table import open_table
from elmx.preprocessing import TableEncoder


def mixed_table(n_rows: int) -> pd.DataFrame:
    """20 columns: decimals, counts, categories, dates, booleans, prices and an identifier."""
    rng = np.random.default_rng(0)
    seconds = pd.to_timedelta(rng.integers(10**8, size=n_rows), "s")
    times = pd.Timestamp("2020-01-01") + seconds
    columns = {
        **{f"exact{n}": rng.normal(size=n_rows) for n in range(3)},
        **{f"rounded{n}": rng.lognormal(5, 2, n_rows).round(2) for n in range(3)},
        **{f"count{n}": rng.integers(10**n, size=n_rows) for n in (1, 3, 5)},
        **{f"kind{n}": [f"k{v}" for v in rng.integers(n, size=n_rows)] for n in (3, 50, 5000)},
        "town": rng.choice(["Zürich", "São Paulo, SP", "Ash"], n_rows),
        "day": times.normalize(),
        "time": times,
        "paid": rng.random(n_rows) < 0.5,
        "price": [f"${v:,.2f}" for v in rng.lognormal(5, 1, n_rows)],
        "gaps": np.where(rng.random(n_rows) < 0.1, np.nan, rng.random(n_rows).round(4)),
        "order": [f"order-{n}" for n in range(n_rows)],
        "y": rng.normal(size=n_rows).round(3),
    }
    return pd.DataFrame(columns)


def read_as_fit_does(path: Path) -> None:
    with open_table(str(path), ReadOptions(), ["y"]) as table:
        read_examples(table, ReadOptions(), {"target": "y"})


def cpu_seconds(*calls: Callable[[], object]) -> list[float]:
    """The least of three runs of each. They take turns, as a machine's speed drifts."""
    runs = np.empty((3, len(calls)))
    for run, index in np.ndindex(runs.shape):
        start = time.process_time()
        calls[index]()
        runs[run, index] = time.process_time() - start
    return runs.min(axis=0).tolist()


def main(n_rows: int = 1_000_000) -> None:
    with tempfile.TemporaryDirectory() as folder:
        csv, parquet, frame = Path(folder, "a.csv"), Path(folder, "a.parquet"), mixed_table(n_rows)
        frame.to_csv(csv, index=False)
        frame.to_parquet(parquet)
        peers = {
            csv: ("read_csv", lambda: pd.read_csv(csv)),
            parquet: (
                "read_parquet and TableEncoder.fit",
                lambda: TableEncoder().fit(pd.read_parquet(parquet)),
            ),
        }
        for path, (name, peer) in peers.items():
            own, other = cpu_seconds(lambda path=path: read_as_fit_does(path), peer)
            print(f"{path.suffix}: {own:.2f} s; {name}: {other:.2f} s; ratio {own / other:.2f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
