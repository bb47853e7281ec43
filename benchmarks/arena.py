"""AutoELM's standing among the published entries of TabArena, and its time beside LightGBM's.

The tables lie in ``arena/tables``, beside the folder of the other public tables. Only fold 0 has
published errors, so try ideas on folds 1 and 2. A table that is already in the results file is not
run again, so an interrupted run resumes.

    python -m benchmarks.arena --results build/arena.csv --timed --plot docs/img/arena.svg
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.model_selection import check_cv
from threadpoolctl import threadpool_limits

import elmx
from benchmarks.compare_auto import for_trees
from benchmarks.tables import DATA_DIR
from benchmarks.timing import geometric_mean

ARENA_DIR = DATA_DIR.parent / "arena"
RIVALS = {
    "TA-TABPFN-3 (default)": "TabPFN-3, pretrained",
    "REALMLP_GPU (tuned + ensemble)": "RealMLP, tuned and ensembled",
    "CAT (tuned + ensemble)": "CatBoost, tuned and ensembled",
    "CAT (default)": "CatBoost, default",
    "GBM (tuned + ensemble)": "LightGBM, tuned and ensembled",
    "GBM (default)": "LightGBM, default",
}


def error_on(task, model, X, y):
    if task == "regression":
        return metrics.root_mean_squared_error(y, model.predict(X))
    proba = model.predict_proba(X)
    if task == "binary":
        return 1 - metrics.roc_auc_score(y, proba[:, 1])
    return metrics.log_loss(y, proba, labels=model.classes_)


def bagged_lightgbm_seconds(task, X, y):
    """As the benchmark's default is bagged: eight models, each stopped on its own fold."""
    import lightgbm

    table, _ = for_trees(X, np.arange(len(y)))
    kind = lightgbm.LGBMRegressor if task == "regression" else lightgbm.LGBMClassifier
    splitter = check_cv(8, y, classifier=task != "regression")
    splitter.shuffle, splitter.random_state = True, 0
    start = time.process_time()
    for train, held_out in splitter.split(table, y):
        kind(n_estimators=10_000, learning_rate=0.05, n_jobs=1, verbose=-1).fit(
            table.iloc[train],
            y[train],
            eval_set=[(table.iloc[held_out], y[held_out])],
            callbacks=[lightgbm.early_stopping(100, verbose=False)],
        )
    return time.process_time() - start


def measure(name, task, effort, fold, is_timed):
    X = pd.read_csv(ARENA_DIR / "tables" / f"{name}.csv.gz")
    is_test, y = (X.pop("fold") == fold).to_numpy(), X.pop("target").to_numpy()
    kind = elmx.AutoELMRegressor if task == "regression" else elmx.AutoELMClassifier
    start = time.process_time()
    model = kind(effort=effort, random_state=0, n_jobs=1).fit(X[~is_test], y[~is_test])
    row = {"table": name, "effort": effort, "fold": fold, "seconds": time.process_time() - start}
    row["error"] = error_on(task, model, X[is_test], y[is_test])
    if is_timed:
        row["time"] = row["seconds"] / bagged_lightgbm_seconds(task, X[~is_test], y[~is_test])
    return row


def share_beaten(errors, published):
    """For each table. A tie counts half."""
    return (np.sign(published.sub(errors, axis=0)).mean(axis=1) + 1) / 2


def plot(standings, path):
    from matplotlib import pyplot

    standings = standings.sort_values()
    figure, ax = pyplot.subplots(figsize=(6.4, 2.8), layout="constrained")
    colors = ["#1f6fb2" if "AutoELM" in name else "#b0b7bf" for name in standings.index]
    ax.bar_label(ax.barh(standings.index, 100 * standings, color=colors), fmt="%.0f%%", padding=3)
    ax.set(xlim=(0, 100), xlabel="published entries beaten, in the mean over the tables")
    ax.xaxis.set_major_formatter("{x:.0f}%")
    ax.spines[["top", "right"]].set_visible(False)
    with pyplot.rc_context({"svg.fonttype": "none", "svg.hashsalt": "elmx"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})


def main():
    parser = argparse.ArgumentParser(description="Place AutoELM among TabArena's entries.")
    parser.add_argument("--results", type=Path, required=True, help="CSV file to resume from")
    parser.add_argument("--effort", default="balanced")
    parser.add_argument("--fold", type=int, choices=range(3), default=0)
    parser.add_argument("--timed", action="store_true", help="also time a bagged LightGBM")
    parser.add_argument("--plot", help="where to save an SVG picture of the standing")
    args = parser.parse_args()

    args.results.parent.mkdir(parents=True, exist_ok=True)
    rows = pd.read_csv(args.results).to_dict("records") if args.results.exists() else []
    done = {(row["table"], row["effort"], row["fold"]) for row in rows}
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for source in pd.read_csv(ARENA_DIR / "sources.csv").itertuples():
            if (source.table, args.effort, args.fold) not in done:
                rows.append(measure(source.table, source.task, args.effort, args.fold, args.timed))
                pd.DataFrame(rows).to_csv(args.results, index=False)

    found = pd.DataFrame(rows).set_index("table").query("effort == @args.effort")
    found = found[found["fold"] == args.fold].drop(columns=["effort", "fold"]).dropna(axis=1)
    print(found.round(4).to_string(), found.apply(geometric_mean).round(4).to_string(), sep="\n")
    if args.fold == 0:
        published = pd.read_csv(ARENA_DIR / "published.csv", index_col="table")
        entries = published[list(RIVALS)].rename(columns=RIVALS).assign(AutoELM=found["error"])
        standings = entries.apply(lambda errors: share_beaten(errors, published).mean())
        print("\nShare of the entries beaten:", standings.round(3).to_string(), sep="\n")
        if args.plot:
            plot(standings, args.plot)


if __name__ == "__main__":
    main()
