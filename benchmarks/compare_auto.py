"""Compare AutoELM with default boosted trees and random forests on 15 tables.

Each measurement is appended to a CSV file, and one that is already there is not repeated, so an
interrupted run resumes. ``compare_auto_report`` turns the file into tables and a plot.

    python -m benchmarks.compare_auto --results build/auto.csv
"""

import argparse
import csv
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import ensemble
from sklearn.compose import make_column_transformer
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from threadpoolctl import threadpool_limits

from benchmarks.tables import DATA_DIR
from elmx import AutoELMClassifier, AutoELMRegressor

REGRESSION = ("abalone", "ames", "boston", "california", "census_house_8l", "concrete", "cpu_act")
CLASSIFICATION = (
    "adult",
    "letter",
    "pima",
    "satellite",
    "segment",
    "shuttle",
    "spambase",
    "vehicle",
)
FIELDS = (
    "method",
    "table",
    "split",
    "threads",
    "rows",
    "error",
    "estimated_error",
    "log_loss",
    "coverage",
    "fit_seconds",
    "fit_cpu_seconds",
    "predict_seconds",
    "predict_cpu_seconds",
)


def load_table(name: str) -> tuple[pd.DataFrame, np.ndarray]:
    """Return the features, with text columns as categories, and the target."""
    path = next(DATA_DIR.glob(f"{name}.csv*"), None)
    if path is None:
        raise SystemExit(f"{DATA_DIR} has no table {name}. Set ELMX_DATA to its folder.")
    frame = pd.read_csv(path, keep_default_na=False, na_values=[""])
    target = frame.pop("target").to_numpy()
    text = frame.select_dtypes(exclude="number").columns
    return frame.astype(dict.fromkeys(text, "category")), target


def split_table(X: pd.DataFrame, y: np.ndarray, classify: bool, seed: int) -> list[Any]:
    return train_test_split(
        X, y, test_size=0.25, random_state=seed, stratify=y if classify else None
    )


def hist_gradient_boosting(classify: bool, text: list[str], seed: int, threads: int) -> Any:
    # It takes category columns and blanks as they are, and its threads from threadpool_limits.
    if classify:
        return ensemble.HistGradientBoostingClassifier(random_state=seed)
    return ensemble.HistGradientBoostingRegressor(random_state=seed)


def random_forest(classify: bool, text: list[str], seed: int, threads: int) -> Any:
    forest = ensemble.RandomForestClassifier if classify else ensemble.RandomForestRegressor
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return make_pipeline(
        make_column_transformer((one_hot, text), remainder="passthrough"),
        forest(random_state=seed, n_jobs=threads),
    )


def catboost(classify: bool, text: list[str], seed: int, threads: int) -> Any:
    from catboost import CatBoostClassifier, CatBoostRegressor

    def name_blanks(X: pd.DataFrame) -> pd.DataFrame:
        # CatBoost refuses a blank in a categorical column.
        return X.astype(dict.fromkeys(text, object)).fillna(dict.fromkeys(text, "(blank)"))

    booster = CatBoostClassifier if classify else CatBoostRegressor
    return make_pipeline(
        FunctionTransformer(name_blanks),
        booster(
            cat_features=text,
            random_seed=seed,
            thread_count=threads,
            verbose=False,
            allow_writing_files=False,
        ),
    )


def auto_elm(effort: str, classify: bool, text: list[str], seed: int, threads: int) -> Any:
    auto = AutoELMClassifier if classify else AutoELMRegressor
    return auto(effort=effort, random_state=seed, n_jobs=threads)


METHODS: dict[str, Callable[[bool, list[str], int, int], Any]] = {
    "fast": partial(auto_elm, "fast"),
    "balanced": partial(auto_elm, "balanced"),
    "best": partial(auto_elm, "best"),
    "hgb": hist_gradient_boosting,
    "forest": random_forest,
    "catboost": catboost,
}


def timed(stage: str, call: Callable[[], Any], record_out: dict[str, Any]) -> Any:
    wall, cpu = time.perf_counter(), time.process_time()
    result = call()
    record_out[f"{stage}_seconds"] = time.perf_counter() - wall
    record_out[f"{stage}_cpu_seconds"] = time.process_time() - cpu
    return result


def measure(
    method: str, X: pd.DataFrame, y: np.ndarray, classify: bool, seed: int, threads: int
) -> dict[str, Any]:
    """Fit one method on one split, and return its errors and times."""
    X_train, X_test, y_train, y_test = split_table(X, y, classify, seed)
    model = METHODS[method](classify, list(X.select_dtypes("category")), seed, threads)
    record: dict[str, Any] = {"rows": len(y)}
    with threadpool_limits(threads):
        timed("fit", lambda: model.fit(X_train, y_train), record)
        predicted = np.ravel(timed("predict", lambda: model.predict(X_test), record))
        unit = 1.0 if classify else np.std(y)
        if classify:
            record["error"] = np.mean(predicted != y_test)
            record["log_loss"] = log_loss(y_test, model.predict_proba(X_test), labels=np.unique(y))
        else:
            record["error"] = np.sqrt(np.mean((predicted - y_test) ** 2)) / unit
        if hasattr(model, "predict_interval"):
            lower, upper = model.predict_interval(X_test, coverage=0.9).T
            record["coverage"] = np.mean((lower <= y_test) & (y_test <= upper))
        if hasattr(model, "estimated_error_"):
            record["estimated_error"] = model.estimated_error_ / unit
    return record


def finished_runs(results: Path) -> set[tuple[str, str, int, int]]:
    if not results.exists():
        results.parent.mkdir(parents=True, exist_ok=True)
        results.write_text(",".join(FIELDS) + "\n")
    with results.open(newline="") as file:
        return {
            (row["method"], row["table"], int(row["split"]), int(row["threads"]))
            for row in csv.DictReader(file)
        }


def main() -> None:
    tables = REGRESSION + CLASSIFICATION
    parser = argparse.ArgumentParser(description="Compare AutoELM with tree ensembles.")
    parser.add_argument("--results", type=Path, required=True, help="CSV file to append to")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--tables", nargs="+", choices=tables, default=tables)
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--threads", type=int, default=1)
    args = parser.parse_args()

    finished = finished_runs(args.results)
    for table in args.tables:
        X, y = load_table(table)
        for split in range(args.splits):
            for method in args.methods:
                key = (method, table, split, args.threads)
                if key in finished:
                    continue
                record = measure(method, X, y, table in CLASSIFICATION, split, args.threads)
                record.update(zip(FIELDS, key, strict=False))
                with args.results.open("a", newline="") as file:
                    csv.DictWriter(file, FIELDS, lineterminator="\n").writerow(record)
                print(*key[:3], f"{record['error']:.4f} {record['fit_seconds']:.1f} s", flush=True)


if __name__ == "__main__":
    main()
