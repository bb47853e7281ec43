"""Turn the results of ``compare_auto`` into Markdown tables, and a picture of loss against time.

python -m benchmarks.compare_auto_report build/auto.csv --plot docs/img/auto.svg
"""

import argparse

import numpy as np
import pandas as pd

from benchmarks.timing import geometric_mean, print_table

NAMES = {
    "fast": "AutoELM, fast",
    "balanced": "AutoELM",
    "best": "AutoELM, best",
    "lightgbm": "LightGBM",
    "lightgbm_stopped": "LightGBM, stopped",
    "catboost": "CatBoost",
}
REFERENCE = "lightgbm_stopped"


def by_method(results, measure):
    """One row for each job, with the mean over its splits, and one column for each method."""
    table = results.pivot_table(measure, ["table", "loss"], "method")
    return table[[method for method in NAMES if method in table]]


def _cell(value, digits=3):
    return "" if np.isnan(value) else f"{value:.{digits}f}"


def overview(results):
    """Geometric means over the jobs, of each method's measures over the reference's."""
    columns = {}
    for measure in ("value", "fit", "predict", "bytes"):
        table = by_method(results, measure)
        columns[measure] = table.div(table[REFERENCE], axis=0).apply(geometric_mean)
    return pd.DataFrame(columns).assign(seconds=by_method(results, "fit").apply(geometric_mean))


def print_suite(suite, results):
    print(f"\n## {suite}")
    header = ["Method", "Loss", "Fit time", "Predict time", "File size", "Fit, s"]
    rows = overview(results).iterrows()
    print_table(
        header, [[NAMES[m], _cell(r.iloc[0]), *(_cell(v, 2) for v in r.iloc[1:])] for m, r in rows]
    )
    losses, ours = by_method(results, "value"), results[results.method == "balanced"]
    table = losses.drop(columns=REFERENCE).div(losses[REFERENCE], axis=0).rename(columns=NAMES)
    for title, measure in (("Fit time", "fit"), ("File size", "bytes")):
        measured = by_method(results, measure)
        table[title] = measured["balanced"] / measured[REFERENCE]
    table = table.join(ours.groupby(["table", "loss"])[["estimate", "coverage"]].mean())
    table.loc[("Mean", ""), :] = np.exp(np.log(table).mean())
    print_table(
        ["Table", "Loss", *table], [[*job, *map(_cell, row)] for job, row in table.iterrows()]
    )


def plot(results, path):
    from matplotlib import pyplot, ticker

    points = overview(results)
    points["change"] = 100 * (points["value"] - 1)
    figure, ax = pyplot.subplots(figsize=(6.4, 3.4), layout="constrained")
    ours = points.loc[points.index.intersection(["fast", "balanced", "best"])]
    ax.plot(ours["seconds"], ours["change"], "o-", color="#1f6fb2")
    theirs = points.drop(ours.index)
    ax.plot(theirs["seconds"], theirs["change"], "s", color="#6b7280")
    for method, point in points.iterrows():
        place = point["seconds"], point["change"]
        ax.annotate(NAMES[method], place, (0, 7), textcoords="offset points", ha="center")
    ax.set(xscale="log", xlabel="fit time, CPU seconds", ylabel="loss beside stopped LightGBM's")
    ax.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
    ax.xaxis.set_major_formatter("{x:g}")
    ax.yaxis.set_major_formatter("{x:+.0f}%")
    ax.margins(0.13)
    ax.spines[["top", "right"]].set_visible(False)
    with pyplot.rc_context({"svg.fonttype": "none", "svg.hashsalt": "elmx"}):
        figure.savefig(
            path, metadata={"Date": None, "Creator": None} if path.endswith("svg") else None
        )


def main():
    parser = argparse.ArgumentParser(description="Report on the results of compare_auto.")
    parser.add_argument("results")
    parser.add_argument("--plot", help="where to save the picture of the plain suite")
    args = parser.parse_args()
    results = pd.read_csv(args.results)
    for suite, rows in results.groupby("suite", sort=False):
        print_suite(suite, rows)
    if args.plot:
        plot(results[results.suite == "plain"], args.plot)


if __name__ == "__main__":
    main()
