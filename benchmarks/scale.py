"""Memory and time on long tables, alone and on a local Dask cluster. Memory needs Linux.

python -m benchmarks.scale [memory] [growth] [workers] [parquet]
"""

import logging
import multiprocessing
import os
import re
import signal
import tempfile
import threading
import time
from functools import partial
from pathlib import Path

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster, wait
from sklearn.base import clone

import elmx
from benchmarks.timing import best_seconds, print_table, run_parts

MODELS = {
    "ELM, 200 nodes": elmx.ELMRegressor(n_hidden=200, random_state=0),
    "LEA ensemble, 60 candidates": elmx.LEAEnsembleRegressor(
        population_size=20, n_iter=2, weight_scale=1.0, random_state=0
    ),
    "Meta-QEC-ELM": elmx.MetaQECELMRegressor(radius=1.0, random_state=0),
}
COLUMNS = [f"x{j}" for j in range(20)]


def table(n, seed=0):
    X = np.random.default_rng(seed).standard_normal((n, 20))
    return X, np.sin(X[:, 0]) + X[:, 1] + X[:, 2] * X[:, 3] / 2


def megabytes(field):
    return (
        int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) * 1024 / 1e6
    )


def added_megabytes(function):
    Path("/proc/self/clear_refs").write_text("5")  # Resets this process's peak.
    before, result = megabytes("VmRSS"), function()
    return max(0, megabytes("VmHWM") - before - getattr(result, "nbytes", 0) / 1e6)


def memory_of(name, step):
    X, y = table(1_000_000)
    model = clone(MODELS[name]).fit(X[:1000], y[:1000])
    return added_megabytes(partial(model.fit, X, y) if step == "fit" else partial(model.predict, X))


def memory():
    """Each step runs in a new process, so that it cannot reuse memory that another one freed."""
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        rows = [
            [
                name,
                *(f"{pool.apply(memory_of, (name, step)):.0f} MB" for step in ("fit", "predict")),
            ]
            for name in MODELS
        ]
    print_table(["Added to the peak, 1,000,000 × 20", "Fit", "Predict"], rows)


def growth():
    X, y = table(1_000_000)
    rows = []
    for name, model in MODELS.items():
        short, long = (best_seconds(partial(model.fit, X[:n], y[:n])) for n in (100_000, 1_000_000))
        rows.append([name, f"{short:.2f} s", f"{long:.2f} s", f"{long / short:.1f}×"])
    print_table(["Fit", "100,000 rows", "1,000,000 rows", "Growth"], rows)


def cluster(n_workers, **settings):
    loopback = {"dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    settings |= {"host": "127.0.0.1", "silence_logs": logging.CRITICAL, **loopback}
    return LocalCluster(n_workers=n_workers, threads_per_worker=1, **settings)


def workers():
    seconds = []
    for n_workers in (1, 2):
        with cluster(n_workers) as machines, Client(machines):
            X = (
                da.random.default_rng(0)
                .standard_normal((2_000_000, 20), chunks=(250_000, 20))
                .persist()
            )
            y = (da.sin(X[:, 0]) + X[:, 1]).persist()
            wait([X, y])
            seconds.append(
                [best_seconds(partial(elmx.dask.fit, m, X, y), 2, 20) for m in MODELS.values()]
            )
    rows = [
        [name, f"{one:.1f} s", f"{two:.1f} s", f"{one / two:.2f}×"]
        for name, one, two in zip(MODELS, *seconds, strict=True)
    ]
    print_table(["2,000,000 × 20, in 8 partitions", "One worker", "Two workers", "Speed-up"], rows)


def parquet():
    """A table four times the workers' memory, fitted in peace and then losing a worker."""
    limit, n_files, file_rows = 500e6, 240, 100_000
    with tempfile.TemporaryDirectory() as folder, cluster(2, memory_limit=int(limit)) as machines:
        for i in range(n_files):
            X, y = table(file_rows, i)
            pd.DataFrame(X, columns=COLUMNS).assign(y=y).to_parquet(
                f"{folder}/{i:03}.parquet", use_dictionary=False
            )
        size = sum(file.stat().st_size for file in Path(folder).iterdir())
        client, frame = Client(machines), dd.read_parquet(folder)
        X, y = table(10_000, n_files)
        X, rows, first = pd.DataFrame(X, columns=COLUMNS), [], None
        for kill_after in (None, 0.5):
            before = client.run(os.getpid)
            if kill_after:
                victim = next(iter(before.values()))
                threading.Timer(kill_after * first[1], os.kill, (victim, signal.SIGKILL)).start()
            model, start = (
                elmx.ELMRegressor(n_hidden=100, alpha=1e-3, random_state=0),
                time.perf_counter(),
            )
            predicted = elmx.dask.fit(model, frame[COLUMNS], frame["y"]).predict(X)
            seconds = time.perf_counter() - start
            first = first or (predicted, seconds)
            lost = len(set(before.values()) - set(client.run(os.getpid).values()))
            peak = max(client.run(megabytes, "VmHWM").values())
            gap = np.abs(predicted - first[0]).max()
            rows.append(
                [
                    lost,
                    f"{seconds:.0f} s",
                    f"{peak:.0f} MB",
                    f"{model.score(X, y):.4f}",
                    f"{gap:.1e}",
                ]
            )
        client.close()
    print(
        f"\n{n_files * file_rows:,} rows, {size / 1e9:.2f} GB: {size / (2 * limit):.2f} × the limit"
    )
    print_table(["Workers lost", "Fit", "Largest worker's peak", "Test R²", "Largest change"], rows)


if __name__ == "__main__":
    run_parts([memory, growth, workers, parquet], __doc__)
