"""Compare AutoELM with LightGBM and CatBoost, on one thread and in CPU seconds.

Each measurement is appended to a CSV file, and one that is already there is not repeated, so an
interrupted run resumes. ``compare_auto_report`` turns the file into tables and a picture.

    python -m benchmarks.compare_auto --results build/auto.csv
"""

import argparse
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from threadpoolctl import threadpool_limits

import elmx
from benchmarks import auto_jobs
from benchmarks.auto_jobs import POWER, QUANTILE, RISING, SUITES

EFFORTS = ("fast", "balanced", "best")
METHODS = (*EFFORTS, "lightgbm", "lightgbm_stopped", "catboost")
KEY = ["suite", "table", "loss", "seed", "method"]
MEASURES = ["value", "fit", "predict", "bytes", "estimate", "coverage"]


def for_trees(X, train):
    """What people prepare for a booster: parts of dates, categories, and 30 topics of each text."""
    prepared = {}
    for name, column in X.items():
        if column.dtype.kind == "M":
            prepared[name] = (column - pd.Timestamp(0)).dt.total_seconds()
            for part in ("month", "day", "dayofweek", "hour"):
                prepared[name, part] = getattr(column.dt, part)
            continue
        if column.dtype.kind in "biuf":
            prepared[name] = column.astype(float)
            continue
        column = column.fillna("na").astype(str)
        seen = column.iloc[train]
        if seen.nunique() > 100 and seen[:2000].str.count(" ").mean() >= 1.5:
            words = TfidfVectorizer(min_df=2, sublinear_tf=True)
            topics = TruncatedSVD(30, random_state=0).fit(words.fit_transform(seen))
            for index, topic in enumerate(topics.transform(words.transform(column)).T):
                prepared[name, index] = topic
        if seen.nunique() < 0.9 * len(seen):
            prepared[name] = column.astype("category")
    table = pd.DataFrame({f"c{j}": values for j, values in enumerate(prepared.values())})
    return table, list(prepared)


def entrant(method, job, X, y, train):
    """A model, the table as it takes it, the rows that it fits, and more arguments for `fit`."""
    task = "Classifier" if job.classify else "Regressor"
    rising = RISING[job.table] if job.suite == "monotone" else []
    if method in EFFORTS:
        settings = {"effort": method, "monotonic_cst": dict.fromkeys(rising, 1)}
        if job.suite == "losses":
            settings |= {"loss": job.loss, "quantile": QUANTILE, "power": POWER}
        model = getattr(elmx, "AutoELM" + task)(random_state=job.seed, n_jobs=1, **settings)
        return model, X, train, {job.suite: job.column} if job.column else {}
    table, sources = for_trees(X, train)
    if method == "catboost":
        import catboost

        categories = list(table.select_dtypes("category"))
        quiet = {"verbose": 0, "allow_writing_files": False}
        booster = getattr(catboost, "CatBoost" + task)
        model = booster(cat_features=categories, thread_count=1, random_seed=job.seed, **quiet)
        return model, table, train, {}
    import lightgbm

    objective = {"squared_error": "l2", "absolute_error": "l1"}.get(job.loss, job.loss)
    model = getattr(lightgbm, "LGBM" + task)(n_jobs=1, verbose=-1, random_state=job.seed)
    model.set_params(objective=None if job.classify else objective)
    if job.loss == "quantile":
        model.set_params(alpha=QUANTILE)
    if rising:
        model.set_params(monotone_constraints=[int(source in rising) for source in sources])
    if method == "lightgbm":
        return model, table, train, {}
    model.set_params(n_estimators=2000, learning_rate=0.05, colsample_bytree=0.7)
    fit, check = (train[part] for part in auto_jobs.split(job, X.iloc[train], y[train], 0.125))
    stopping = [lightgbm.early_stopping(50, verbose=False)]
    return model, table, fit, {"eval_set": [(table.iloc[check], y[check])], "callbacks": stopping}


def saved_bytes(method, model):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model")
        if method in EFFORTS:
            elmx.save(model, path)
        else:
            getattr(model, "booster_", model).save_model(str(path))
        return path.stat().st_size


def measure(method, job, X, y):
    train, test = auto_jobs.split(job, X, y, 0.25)
    model, table, rows, arguments = entrant(method, job, X, y, train)
    X_fit, X_test = table.iloc[rows], table.iloc[test]
    start = time.process_time()
    model.fit(X_fit, y[rows], **arguments)
    fitted = time.process_time()
    predicted = (model.predict_proba if job.classify else model.predict)(X_test)
    found = {"fit": fitted - start, "predict": time.process_time() - fitted}
    found |= {
        "value": auto_jobs.loss_of(job, y[test], predicted),
        "bytes": saved_bytes(method, model),
    }
    if method in EFFORTS:
        floor = 0.01 * (job.loss == "misclassified")
        found["estimate"] = (model.estimated_error_ + floor) / (
            model.error(X_test, y[test]) + floor
        )
    if method in EFFORTS and not job.classify:
        lower, upper = model.predict_interval(X_test).T
        found["coverage"] = np.mean((lower <= y[test]) & (y[test] <= upper))
    return found


def is_entered(method, job):
    """The other efforts and CatBoost's defaults take part only where the split is random."""
    return job.suite in ("plain", "small") or method in ("balanced", "lightgbm_stopped")


def main():
    parser = argparse.ArgumentParser(description="Compare AutoELM with boosted trees.")
    parser.add_argument("--results", type=Path, required=True, help="CSV file to append to")
    parser.add_argument("--suites", nargs="+", choices=SUITES, default=SUITES)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--tables", nargs="+", help="only these")
    args = parser.parse_args()

    if not args.results.exists():
        args.results.parent.mkdir(parents=True, exist_ok=True)
        args.results.write_text(",".join(KEY + MEASURES) + "\n")
    done = set(pd.read_csv(args.results)[KEY].itertuples(index=False, name=None))
    warnings.simplefilter("ignore")
    for job in (job for suite in args.suites for job in auto_jobs.jobs(suite)):
        key = job.suite, job.table, job.loss, job.seed
        methods = [m for m in args.methods if is_entered(m, job) and (*key, m) not in done]
        if not methods or job.table not in (args.tables or [job.table]):
            continue
        X, y = auto_jobs.load(job)
        for method in methods:
            with threadpool_limits(1):
                found = measure(method, job, X, y)
            row = pd.DataFrame([[*key, method, *map(found.get, MEASURES)]])
            row.to_csv(args.results, mode="a", header=False, index=False)
            print(*key, method, f"{found['value']:.5g} in {found['fit']:.1f} s", flush=True)


if __name__ == "__main__":
    main()
