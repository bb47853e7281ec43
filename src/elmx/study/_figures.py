"""The report's figures: one panel per data set, drawn with `elmx.plot`."""

from __future__ import annotations

import io

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from elmx import plot
from elmx.study._protocol import Section
from elmx.study._results import Results
from elmx.study._runner import Job

_COLUMNS = 3


def _means(ax: Axes, scores: pd.DataFrame, cells: pd.DataFrame) -> None:
    scores = scores.replace(np.inf, np.nan)
    published = cells.set_index("method")["published"].dropna()
    plot.mean_scores(scores, published=published.to_dict(), ax=ax)
    values = pd.concat([scores.mean(), published])
    if values.max() > 8 * values.min() > 0:
        ax.set_xscale("log")
    else:
        ax.locator_params(axis="x", nbins=4)


def _convergence(ax: Axes, runs: pd.DataFrame) -> None:
    histories: dict[str, dict[str, list[float]]] = {}
    for (method, metric), value in (
        runs.groupby(["method", "metric"], sort=False)["value"].mean().items()
    ):
        kind, is_history, _ = metric.partition("_fitness@")
        if is_history:
            histories.setdefault(method, {}).setdefault(kind, []).append(value)
    plot.convergence(histories, ax=ax)


def _curves(ax: Axes, jobs: list[Job]) -> None:
    split = jobs[0].data.split(jobs[0].seed)
    estimators = {job.name: job.method for job in jobs if hasattr(job.method, "fit")}
    models = {name: split.fit(estimator) for name, estimator in estimators.items()}
    plot.fitted_curves(models, split.X_train, split.y_train, ax=ax)


def draw(
    section: Section, cells: pd.DataFrame, shown: Results, whole: Results, jobs: list[Job]
) -> bytes | None:
    """The section's figure as a PNG, if it has one."""
    if section.figure is None:
        return None
    names = list(cells["data"].unique())
    n_columns, n_rows = min(_COLUMNS, len(names)), -(-len(names) // _COLUMNS)
    panel = (6.0, 4.0) if section.figure == "curves" else (4.0, 2.9)
    figure = Figure((panel[0] * n_columns, panel[1] * n_rows), layout="constrained")
    for index, name in enumerate(names, 1):
        ax, scores = figure.add_subplot(n_rows, n_columns, index), shown.scores(name)
        own = cells[cells["data"] == name]
        ax.set_title(f"{name} ({own['metric'].iloc[0]})", fontsize="medium")
        if section.figure == "paired":
            plot.paired_runs(scores, ax=ax)
        elif section.figure == "sizes":
            plot.ensemble_size({int(m.removeprefix("M=")): scores[m] for m in scores}, ax=ax)
        elif section.figure == "means":
            _means(ax, scores, own)
        elif section.figure == "convergence":
            _convergence(ax, whole.runs[whole.runs["data"] == name])
        else:
            _curves(ax, [job for job in jobs if job.data.name == name])
    if section.figure == "means":
        figure.legend(
            *ax.get_legend_handles_labels(), loc="outside upper right", ncols=2, frameon=False
        )
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=120)
    return image.getvalue()
