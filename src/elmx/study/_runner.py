"""Runs every method on every split through joblib, and saves each run as it finishes."""

from __future__ import annotations

import json
import os
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, effective_n_jobs, wrap_non_picklable_objects
from joblib.parallel import get_active_backend
from tqdm import tqdm

from elmx._utils.files import write_atomically
from elmx._utils.validation import check_count
from elmx.study._data import Dataset, Split
from elmx.study._fingerprint import fingerprint
from elmx.study._metrics import Scorers, resolve_metrics
from elmx.study._results import Results

Methods = Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Job:
    """One method on one split. Equal keys mean equal results."""

    data: Dataset
    name: str
    method: Any
    seed: int
    key: str
    scorers: Scorers = field(default_factory=dict)


def plan(methods: Methods, data: Dataset, seeds: Iterable[int], metric: Any = None) -> list[Job]:
    for name, method in methods.items():
        if isinstance(method, type) or not (hasattr(method, "fit") or callable(method)):
            raise TypeError(
                f"The method {name!r} must be an estimator or a function; got {method!r}."
            )
    scorers = resolve_metrics(metric)
    data_key = fingerprint([vars(data), scorers])
    keys = {name: fingerprint([data_key, name, method]) for name, method in methods.items()}
    return [
        Job(data, name, method, seed, f"{keys[name]}-{seed}", scorers)
        for seed in seeds
        for name, method in methods.items()
    ]


def _test_scores(job: Job, split: Split, model: Any) -> dict[str, Any]:
    own = {name: score(model, split.X_test, split.y_test) for name, score in job.scorers.items()}
    return own or {job.data.metric: split.score(model)}


def _measure(job: Job) -> list[tuple[str, str, float]]:
    split = job.data.split(job.seed)
    made = split.fit(job.method) if hasattr(job.method, "fit") else job.method(split)
    scores = []
    for name, item in (made if isinstance(made, Mapping) else {job.name: made}).items():
        measured = item if isinstance(item, Mapping) else _test_scores(job, split, item)
        for metric, value in measured.items():
            if np.ndim(value) or not isinstance(np.asarray(value).item(), Real):
                raise TypeError(f"The {metric} of {name} must be one number; got {value!r}.")
            if np.isnan(value):
                raise ValueError(f"The {metric} of {name} is NaN.")
            scores.append((str(name), str(metric), float(value)))
    return scores


def _attempt(job: Job) -> tuple[str, dict[str, Any]]:
    start = time.perf_counter()
    try:
        return job.key, {"scores": _measure(job), "seconds": time.perf_counter() - start}
    except Exception as error:
        return job.key, {"error": f"{type(error).__name__}: {error}"}


def _as_finished(jobs: list[Job], n_jobs: int | None) -> Iterator[tuple[str, dict[str, Any]]]:
    if get_active_backend()[0].supports_return_generator:
        yield from Parallel(n_jobs, return_as="generator_unordered")(map(delayed(_attempt), jobs))
        return
    # The multiprocessing backend returns only whole lists, so runs go in rounds. Its pickler
    # cannot send a lambda or a local function.
    wrap = partial(wrap_non_picklable_objects, keep_wrapper=False)
    jobs = [replace(job, method=wrap(job.method), scorers=wrap(job.scorers)) for job in jobs]
    size = 2 * effective_n_jobs(n_jobs)
    with Parallel(n_jobs) as parallel:
        for start in range(0, len(jobs), size):
            yield from parallel(map(delayed(_attempt), jobs[start : start + size]))


def execute(
    jobs: list[Job], folder: Path | None, n_jobs: int | None, verbose: int
) -> dict[str, Any]:
    """Each job's outcome by its key. Failures are not saved, so the next call tries them again."""
    outcomes = {}
    if folder is not None:
        folder.mkdir(parents=True, exist_ok=True)
        for job in jobs:
            try:
                outcomes[job.key] = json.loads((folder / f"{job.key}.json").read_bytes())
            except (FileNotFoundError, ValueError):
                continue
    pending = [job for job in jobs if job.key not in outcomes]
    finished = _as_finished(pending, n_jobs)
    done = len(jobs) - len(pending)
    for key, outcome in tqdm(finished, "runs", len(jobs), initial=done, disable=not verbose):
        outcomes[key] = outcome
        if folder is not None and "error" not in outcome:
            write_atomically(folder / f"{key}.json", json.dumps(outcome).encode())
    return outcomes


def collect(jobs: list[Job], outcomes: dict[str, Any]) -> Results:
    runs, failures = [], []
    for job in jobs:
        outcome = outcomes[job.key]
        if "error" in outcome:
            failures.append((job.data.name, job.name, job.seed, outcome["error"]))
        for name, metric, value in outcome.get("scores", ()):
            runs.append((job.data.name, name, job.seed, metric, value, outcome["seconds"]))
    frame = pd.DataFrame(runs, columns=["data", "method", "seed", "metric", "value", "seconds"])
    if (repeated := frame.duplicated(["data", "method", "seed", "metric"])).any():
        raise ValueError(
            f"Two methods report under the name {frame['method'][repeated].iloc[0]!r}."
        )
    return Results(frame, pd.DataFrame(failures, columns=["data", "method", "seed", "error"]))


def compare(
    methods: Methods | Callable[[Dataset], Methods],
    datasets: Dataset | Iterable[Dataset],
    *,
    metric: Any = None,
    n_runs: int = 15,
    seed: int = 42,
    out: str | os.PathLike[str] | None = None,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> Results:
    """Score every method on the same `n_runs` splits of each data set.

    Parameters
    ----------
    methods : dict, or a function from a `Dataset` to a dict
        Each value is an estimator, which `Split.fit` fits, or a function of a `Split`. That
        returns a fitted model, or a dict from names to fitted models or to dicts of measurements.
    datasets : Dataset or list of Dataset
    metric : callable or str, or a list or dict of them, optional
        What to measure on the test rows, in place of accuracy or RMSE. Each is a function of
        ``(y_true, y_pred)``, a scorer of ``(model, X, y)``, or the name of a scikit-learn
        scorer. A dict's keys name them in the results.
    n_runs, seed : int
        Run i splits the rows, and seeds the methods, with ``seed + i``.
    out : path, optional
        A folder where each finished run is saved. A later call reuses a run only if its data,
        seed, parameters and code are the same.
    n_jobs : int, optional
        The number of runs at once, through joblib. `joblib.parallel_config` applies.
    verbose : int
        If not 0, show a progress bar.

    Returns
    -------
    Results

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.dummy import DummyRegressor
    >>> from sklearn.metrics import mean_absolute_error
    >>> from elmx import ELMRegressor
    >>> from elmx.study import Dataset, compare
    >>> data = Dataset("diabetes", *load_diabetes(return_X_y=True), classify=False)
    >>> methods = {"ELM": ELMRegressor(), "mean": DummyRegressor()}
    >>> results = compare(methods, data, metric={"MAE": mean_absolute_error}, n_runs=3)
    >>> results.scores("diabetes", "MAE").mean().idxmin()
    'ELM'
    """
    check_count("n_runs", n_runs)
    check_count("seed", seed, least=0)
    tables = [datasets] if isinstance(datasets, Dataset) else list(datasets)
    if not tables or not all(isinstance(data, Dataset) for data in tables):
        raise TypeError("datasets must be one or more elmx.study.Dataset.")
    if len({data.name for data in tables}) < len(tables):
        raise ValueError("Each data set needs a name of its own.")
    seeds = range(seed, seed + n_runs)
    jobs = [
        job
        for d in tables
        for job in plan(methods(d) if callable(methods) else methods, d, seeds, metric)
    ]
    results = collect(jobs, execute(jobs, None if out is None else Path(out), n_jobs, verbose))
    if len(failed := results.failures):
        first = failed.iloc[0]
        warnings.warn(
            f"{len(failed)} of {len(jobs)} runs failed; see `failures`. The first was "
            f"{first['method']} on {first['data']}: {first['error']}",
            stacklevel=2,
        )
    return results
