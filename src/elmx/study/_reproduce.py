"""Runs a paper's experiments, and writes their tables and report."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import pandas as pd

from elmx._utils.files import write_atomically
from elmx._utils.validation import check_count, check_option
from elmx.study import _figures, _report
from elmx.study._data import Dataset
from elmx.study._lea_eelm import LEA_EELM
from elmx.study._meta_qec import META_QEC
from elmx.study._protocol import Protocol, Section
from elmx.study._results import Results, write_csv
from elmx.study._runner import Job, collect, execute, plan

PROTOCOLS = {"lea-eelm": LEA_EELM, "meta-qec": META_QEC}
_FIRST_SEED = 42
_QUICK_RUNS = 2
_QUICK_ROWS = 2000


def _chosen(protocol: Protocol, wanted: set[str]) -> dict[str, list[str]]:
    """The data sets to run for each experiment. `wanted` can name either."""
    experiments = {experiment.name: experiment.datasets for experiment in protocol.experiments}
    datasets = dict.fromkeys(name for names in experiments.values() for name in names)
    for name in wanted:
        check_option("Each name in --only", name, [*experiments, *datasets])
    wanted_experiments = wanted & set(experiments) or set(experiments)
    wanted_data = wanted - set(experiments) or set(datasets)
    chosen = {
        experiment: kept
        for experiment, names in experiments.items()
        if experiment in wanted_experiments and (kept := [n for n in names if n in wanted_data])
    }
    if not chosen:
        raise ValueError("None of those experiments uses any of those data sets.")
    return chosen


def _loaded(
    protocol: Protocol, chosen: dict[str, list[str]], wanted: set[str], folder: Path | None
) -> tuple[dict[str, Dataset], dict[str, str]]:
    """The data sets by name, and why each experiment that is left out has none."""
    datasets: dict[str, Dataset] = {}
    left_out = {}
    for experiment in protocol.experiments:
        try:
            for name in chosen.get(experiment.name, ()):
                if name not in datasets:
                    datasets[name] = protocol.load(name, folder)
        except FileNotFoundError as error:
            if not experiment.optional or wanted & {experiment.name, *experiment.datasets}:
                raise
            left_out[experiment.name] = str(error)
    return datasets, left_out


def _shortened(data: Dataset) -> Dataset:
    """With at most `_QUICK_ROWS` rows in a run, in the same proportions."""
    share = min(_QUICK_ROWS / len(data.y), 1)
    train, validation, test = (type(size)(share * size) for size in data.sizes)
    return replace(data, sizes=(train, validation, test))


def _section_results(section: Section, results: Results) -> Results:
    runs = results.runs
    if section.methods is not None:
        runs = runs[runs["method"].isin(section.methods)]
    if section.metric is not None:
        runs = runs[runs["metric"] == section.metric]
    return Results(runs, results.failures)


def _comparison(protocol: Protocol, section: Section, results: Results) -> pd.DataFrame:
    """One row per cell of a section: our statistics, our test and the published figure."""
    ours, keys = results.summary(), ["data", "method", "metric"]
    tested = section.reference in set(ours["method"])
    tests = (
        results.tests(section.reference)
        if tested
        else Results(results.runs[:0], results.failures).tests()
    )
    with files("elmx.study").joinpath("published.csv").open() as file:
        published = pd.read_csv(file)
    published = published[
        (published["paper"] == (section.source or protocol.paper))
        & published["table"].isin(section.published_tables)
    ]
    theirs = pd.concat(
        published[published["data"] == protocol.published_names.get(name, name)].assign(data=name)
        for name in ours["data"].unique()
    ).rename(columns={"mean": "published", "std": "published_std"})
    cells = pd.concat([ours[keys], theirs[keys]]).drop_duplicates()
    for part in (
        ours,
        tests[[*keys, "difference", "p_holm"]],
        theirs[[*keys, "published", "published_std"]],
    ):
        cells = cells.merge(part, "left", on=keys)
    return cells


def reproduce(
    paper: str,
    *,
    out: str | os.PathLike[str],
    data: str | os.PathLike[str] | None = None,
    n_runs: int | None = None,
    only: Iterable[str] | None = None,
    quick: bool = False,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> dict[str, Results]:
    """Run a paper's experiments, write CSV files and report.html, and return each one's results.

    Parameters
    ----------
    paper : {"lea-eelm", "meta-qec"}
    out : path
        The folder to write to. Finished runs that are already there are reused.
    data : path, optional
        A folder with each table as NAME.csv or NAME.csv.gz. Without it they come from OpenML,
        which lacks the traffic counts.
    n_runs : int, optional
        The runs of every experiment, in place of the paper's counts.
    only : list of str, optional
        Names of experiments, of data sets, or both.
    quick : bool
        Two runs, small searches and at most 2,000 rows: a check that everything works, not a
        reproduction.
    n_jobs, verbose
        As in `compare`.

    Returns
    -------
    dict
        Each experiment's `Results`, by its name.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from elmx.study import reproduce
    >>> with TemporaryDirectory() as out:
    ...     results = reproduce("lea-eelm", out=out, only=["sinc", "identity"], n_runs=1)
    >>> list(results)
    ['identity']
    """
    check_option("paper", paper, PROTOCOLS)
    check_count("The number of runs", n_runs, options=[None])
    protocol, folder = PROTOCOLS[paper], Path(out)
    wanted = {only} if isinstance(only, str) else set(only or ())
    chosen = _chosen(protocol, wanted)
    datasets, left_out = _loaded(protocol, chosen, wanted, None if data is None else Path(data))
    for name, reason in left_out.items():
        del chosen[name]
        if verbose:
            print(f"The experiment {name} is left out. {reason}", file=sys.stderr)
    if quick:
        datasets = {name: _shortened(dataset) for name, dataset in datasets.items()}
    jobs: dict[str, list[Job]] = {name: [] for name in chosen}
    for experiment in protocol.experiments:
        seeds = range(
            _FIRST_SEED, _FIRST_SEED + (n_runs or (_QUICK_RUNS if quick else experiment.n_runs))
        )
        for dataset in map(datasets.__getitem__, chosen.get(experiment.name, ())):
            jobs[experiment.name] += plan(experiment.methods(dataset, quick), dataset, seeds)

    outcomes = execute(
        [job for own in jobs.values() for job in own], folder / "saved-runs", n_jobs, verbose
    )
    results = {name: collect(own, outcomes) for name, own in jobs.items()}
    failures, parts = _stacked(results, "failures"), []
    write_csv(_stacked(results, "runs"), folder / "runs.csv")
    write_csv(failures, folder / "failures.csv")
    for section in (section for section in protocol.sections if section.experiment in results):
        whole = results[section.experiment]
        if len((shown := _section_results(section, whole)).runs):
            cells = _comparison(protocol, section, shown)
            figure = _figures.draw(section, cells, shown, whole, jobs[section.experiment])
            parts.append((section, cells, figure))
    if parts:
        summary = pd.concat(
            {section.title: cells for section, cells, _ in parts}, names=["section"]
        )
        write_csv(summary.reset_index(level=0), folder / "summary.csv")
    seconds = sum(outcome.get("seconds", 0) for outcome in outcomes.values())
    page = _report.render(protocol, parts, failures, seconds, quick, left_out)
    write_atomically(folder / "report.html", page.encode())
    return results


def _stacked(results: dict[str, Results], table: str) -> pd.DataFrame:
    frames = {name: getattr(result, table) for name, result in results.items()}
    return pd.concat(frames, names=["experiment"]).reset_index(level=0)
