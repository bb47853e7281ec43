"""The outcome of a study, and its statistics."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from elmx._utils.files import write_atomically
from elmx._utils.statistics import holm, mean_and_margin, wilcoxon
from elmx._utils.validation import check_count, check_option
from elmx.study._tables import LATEX, MARKDOWN, Markup, render_table

_BEST = {"accuracy": "max", "rmse": "min"}


def _as_text(cell: Any) -> Any:
    is_formula = isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{cell}" if is_formula else cell


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """A name that a spreadsheet would run as a formula gets a leading apostrophe."""
    write_atomically(path, frame.map(_as_text).to_csv(index=False).encode())


@dataclass(frozen=True, eq=False)
class Results:
    """What `compare` measured.

    Attributes
    ----------
    runs : DataFrame
        One row per measurement: data, method, seed, metric, value, and the seconds of its run.
    failures : DataFrame
        One row per run that raised: data, method, seed and error.
    """

    runs: pd.DataFrame
    failures: pd.DataFrame

    def scores(self, data: str, metric: str | None = None) -> pd.DataFrame:
        """One data set's values, with a row per seed and a column per method, for `elmx.plot`.

        Parameters
        ----------
        data : str
            The data set's name.
        metric : str, optional
            Needed if several were measured.

        Returns
        -------
        DataFrame
        """
        rows = self.runs[self.runs["data"] == data]
        metrics = list(rows["metric"].unique())
        if not (metric in metrics or (metric is None and len(metrics) == 1)):
            raise ValueError(f"The metrics measured on {data!r} are {metrics}; got {metric!r}.")
        rows = rows[rows["metric"] == (metric or metrics[0])]
        return rows.pivot(index="seed", columns="method", values="value")[rows["method"].unique()]

    def summary(self) -> pd.DataFrame:
        """Each method's count of runs, mean, sample standard deviation and 95% t interval.

        Returns
        -------
        DataFrame
            With the columns data, method, metric, n, mean, std, low and high.
        """
        rows = []
        for names, values in self.runs.groupby(["data", "method", "metric"], sort=False)["value"]:
            mean, margin = mean_and_margin(values)
            with np.errstate(over="ignore", invalid="ignore"):
                rows.append((*names, len(values), mean, values.std(), mean - margin, mean + margin))
        columns = ["data", "method", "metric", "n", "mean", "std", "low", "high"]
        return pd.DataFrame(rows, columns=columns)

    def tests(self, reference: str | None = None) -> pd.DataFrame:
        """Paired Wilcoxon tests of each method against `reference`, or between all pairs.

        Parameters
        ----------
        reference : str, optional
            A method's name.

        Returns
        -------
        DataFrame
            `difference` is the mean of method − reference over the `n` runs that both finished.
            `p_holm` is `p`, corrected within each data set and metric.
        """
        if reference is not None and reference not in (known := list(self.runs["method"].unique())):
            raise ValueError(f"reference must be one of {known}; got {reference!r}.")
        rows = []
        for data, metric in self.runs[["data", "metric"]].drop_duplicates().to_numpy():
            scores, family = self.scores(data, metric), []
            for pair in combinations(scores, 2):
                base, method = pair[::-1] if pair[1] == reference else pair
                first, second = scores[[method, base]].dropna().to_numpy().T
                if reference in (None, base) and len(first):
                    difference, p = (first - second).mean(), wilcoxon(first, second)
                    family.append((data, metric, method, base, len(first), difference, p))
            rows += [
                (*row, p) for row, p in zip(family, holm([row[-1] for row in family]), strict=True)
            ]
        columns = ["data", "metric", "method", "reference", "n", "difference", "p", "p_holm"]
        return pd.DataFrame(rows, columns=columns)

    def to_markdown(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        reference: str | None = None,
        best: str | Mapping[str, str] | None = None,
        digits: int = 3,
    ) -> str:
        """A table with a row per data set and metric, and each method's mean ± deviation.

        Names are escaped, so that they show as they were written.

        Parameters
        ----------
        path : path, optional
            A file to write the table to, in UTF-8.
        reference : str, optional
            A method. A star marks those that differ from it, with `p_holm` below 0.05 in `tests`.
        best : {"min", "max"} or dict, optional
            Which mean of a row to show in bold, for all metrics or by a metric's name. It is
            known for accuracy and RMSE.
        digits : int, default=3
            The significant digits of a mean.

        Returns
        -------
        str
            The table.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from sklearn.dummy import DummyClassifier
        >>> from elmx.study import Dataset, compare
        >>> iris = Dataset("iris", *load_iris(return_X_y=True), classify=True, sizes=(90, 0, 60))
        >>> print(compare({"guess": DummyClassifier()}, iris, n_runs=1).to_markdown(), end="")
        | Data | Metric | guess |
        | --- | --- | ---: |
        | iris | accuracy | **0.333** |
        """
        return self._table(MARKDOWN, path, reference, best, digits)

    def to_latex(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        reference: str | None = None,
        best: str | Mapping[str, str] | None = None,
        digits: int = 3,
    ) -> str:
        """The table of `to_markdown`, as a ``tabular`` that needs no LaTeX package.

        Parameters
        ----------
        path, reference, best, digits
            As in `to_markdown`.

        Returns
        -------
        str
        """
        return self._table(LATEX, path, reference, best, digits)

    def _table(
        self, markup: Markup, path: Any, reference: str | None, best: Any, digits: int
    ) -> str:
        check_count("digits", digits)
        cells, keys = self.summary(), ["data", "method", "metric"]
        metrics = list(cells["metric"].unique())
        given = best if isinstance(best, Mapping) else dict.fromkeys(metrics if best else (), best)
        for metric, direction in given.items():
            check_option("A key of best", metric, metrics)
            check_option("best", direction, ["min", "max"])
        if reference is None:
            cells["p_holm"] = np.nan
        else:
            cells = cells.merge(self.tests(reference)[[*keys, "p_holm"]], "left", on=keys)
        text = render_table(cells, markup, digits, {**_BEST, **given})
        if path is not None:
            write_atomically(Path(path), text.encode())
        return text

    def to_csv(self, folder: str | os.PathLike[str], reference: str | None = None) -> None:
        """Write runs.csv, summary.csv, tests.csv and failures.csv.

        Parameters
        ----------
        folder : path
            It is made if need be.
        reference : str, optional
            As in `tests`.
        """
        Path(folder).mkdir(parents=True, exist_ok=True)
        tables = self.runs, self.summary(), self.tests(reference), self.failures
        for name, frame in zip(("runs", "summary", "tests", "failures"), tables, strict=True):
            write_csv(frame, Path(folder, f"{name}.csv"))
