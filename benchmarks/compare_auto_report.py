"""Turn the measurements of `compare_auto` into Markdown tables and a plot of error against time.

python -m benchmarks.compare_auto_report build/auto.csv --plot docs/img/auto.svg
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, ScalarFormatter

from benchmarks.compare_auto import CLASSIFICATION

NAMES = {
    "fast": "AutoELM, fast",
    "balanced": "AutoELM",
    "best": "AutoELM, best",
    "hgb": "HistGradientBoosting",
    "forest": "Random forest",
    "catboost": "CatBoost",
}
EFFORTS = ("fast", "balanced", "best")
# Added to each share misclassified, so that a nearly solved table does not decide a ratio.
ERROR_OFFSET = 0.01


def by_table(runs, measure):
    """The mean over the splits, with a row per table and a column per method."""
    means = runs.pivot_table(measure, "table", "method", sort=False)
    return means[[method for method in NAMES if method in means]]


def geometric_mean(frame):
    return np.exp(np.log(frame).mean())


def ratios(values, peer):
    return values.div(values[peer], axis=0)


def offset_errors(runs):
    errors = by_table(runs, "error")
    return errors.add(ERROR_OFFSET * errors.index.isin(CLASSIFICATION), axis=0)


def overview(runs):
    errors, losses = offset_errors(runs), by_table(runs, "log_loss")
    columns = {
        "Error ÷ HGB's": geometric_mean(ratios(errors, "hgb")),
        "Worst table": ratios(errors, "hgb").max(),
        "Error ÷ CatBoost's": geometric_mean(ratios(errors, "catboost")),
        "Log loss ÷ HGB's": geometric_mean(ratios(losses, "hgb")),
        "The median table": ratios(losses, "hgb").median(),
        "Fit, s": geometric_mean(by_table(runs, "fit_cpu_seconds")),
        "Predict, s": geometric_mean(by_table(runs, "predict_cpu_seconds")),
    }
    return pd.DataFrame(columns).rename(index=NAMES)


def honesty(runs):
    default = runs[runs.method == "balanced"].groupby("table", sort=False)
    columns = {
        "Estimated error": default.estimated_error.mean(),
        "Test error": default.error.mean(),
        "Coverage": default.coverage.mean(),
        "Lowest split": default.coverage.min(),
        "Highest split": default.coverage.max(),
    }
    return pd.DataFrame(columns)


def markdown(frame, corner, digits):
    lines = [[corner, *frame.rename(columns=NAMES)], ["---"] + ["---:"] * frame.shape[1]]
    for name, row in frame.iterrows():
        lines.append([name, *("" if np.isnan(value) else f"{value:.{digits}f}" for value in row)])
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def plot(summary, path):
    figure = Figure(figsize=(6.4, 3.8), layout="constrained")
    axes = figure.subplots()
    ours = summary.index.isin([NAMES[effort] for effort in EFFORTS])
    seconds, errors = summary["Fit, s"], summary["Error ÷ HGB's"]
    axes.plot(seconds[ours], errors[ours], "o-", color="tab:blue")
    axes.plot(seconds[~ours], errors[~ours], "s", color="tab:gray")
    for name in summary.index:
        axes.annotate(name, (seconds[name], errors[name]), (6, 5), textcoords="offset points")
    axes.set(
        xscale="log",
        xlim=(seconds.min() / 1.5, seconds.max() * 3),
        xlabel="CPU seconds to fit (geometric mean over the tables)",
        ylabel="Error ÷ HistGradientBoosting's",
    )
    axes.margins(y=0.12)
    axes.set_xticks([tick for tick in (0.1, 0.3, 1, 3, 10, 30) if axes.viewLim.containsx(tick)])
    axes.xaxis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())
    axes.spines[["top", "right"]].set_visible(False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "elmx"}):
        figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("results", type=Path)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--plot", type=Path, help="image file to write")
    args = parser.parse_args()
    runs = pd.read_csv(args.results)
    runs = runs[runs.threads == args.threads]
    if not {"balanced", "hgb", "catboost"} <= set(runs.method):
        parser.error("the results must include the methods balanced, hgb and catboost")
    if not runs.groupby(["table", "split"]).size().eq(runs.method.nunique()).all():
        parser.error("some methods lack a table or a split; run compare_auto to the end")

    tables = [
        markdown(overview(runs), "Method", 3),
        markdown(by_table(runs, "error"), "Error", 4),
        markdown(by_table(runs, "log_loss"), "Log loss", 4),
        markdown(by_table(runs, "fit_cpu_seconds"), "Fit, s", 2),
        markdown(honesty(runs), "RowSource", 4),
    ]
    print(*tables, sep="\n\n")
    if args.plot:
        plot(overview(runs), args.plot)


if __name__ == "__main__":
    main()
