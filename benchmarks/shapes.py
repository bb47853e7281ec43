"""Look for cliffs: made-up tables on which AutoELM falls far behind LightGBM or a linear model.

Each draw of a family has its own sizes, so a limit inside the engine shows as one bad draw. A draw
that is already in the results file is not repeated, so an interrupted run resumes.

    python -m benchmarks.shapes --results build/shapes.csv --seeds 0 1 2
"""

import argparse
import time
import warnings
import zlib
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import elmx
from benchmarks.compare_auto import for_trees
from benchmarks.shape_families import FAMILIES

# Without it, two nearly perfect classifiers could have any ratio.
LOG_LOSS_FLOOR = 0.02


def loss_on_last(table, model, rows):
    y = table.y[-len(rows) :]
    if table.has_classes:
        return log_loss(y, model.predict_proba(rows), labels=model.classes_) + LOG_LOSS_FLOOR
    return root_mean_squared_error(y, model.predict(rows))


def lightgbm_loss(table, X, n):
    """The better of its defaults, and of more trees stopped early."""
    kind = lightgbm.LGBMClassifier if table.has_classes else lightgbm.LGBMRegressor
    y, n_fitted, quiet = table.y, 7 * n // 8, {"n_jobs": 1, "verbose": -1}
    stopped = kind(n_estimators=400, **quiet).fit(
        X[:n_fitted],
        y[:n_fitted],
        eval_set=[(X[n_fitted:n], y[n_fitted:n])],
        callbacks=[lightgbm.early_stopping(20, verbose=False)],
    )
    models = stopped, kind(**quiet).fit(X[:n], y[:n])
    return min(loss_on_last(table, model, X[n:]) for model in models)


def linear_loss(table, X, n):
    Z = pd.get_dummies(X, dtype=float).fillna(0)
    if numeric := list(X.select_dtypes("number")):
        Z[numeric] = StandardScaler().fit_transform(Z[numeric])
    models = [RidgeCV(np.logspace(-2, 4, 7))]
    if table.has_classes:
        models = [LogisticRegression(C=strength, max_iter=200) for strength in (0.01, 1)]
    return min(loss_on_last(table, model.fit(Z[:n], table.y[:n]), Z[n:]) for model in models)


def measure(family, seed, effort):
    table = FAMILIES[family](np.random.default_rng([seed, zlib.crc32(family.encode())]))
    n = 3 * len(table.y) // 4
    kind = elmx.AutoELMClassifier if table.has_classes else elmx.AutoELMRegressor
    model, start = kind(effort=effort, random_state=seed, n_jobs=1), time.process_time()
    model.fit(table.X[:n], table.y[:n], time=table.time)
    row = {"family": family, "seed": seed, "effort": effort, "rows": n}
    row |= {"seconds": time.process_time() - start, "elmx": loss_on_last(table, model, table.X[n:])}
    X, _ = for_trees(table.X, np.arange(n))
    return row | {"lightgbm": lightgbm_loss(table, X, n), "linear": linear_loss(table, X, n)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--results", type=Path, required=True)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--only", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    parser.add_argument("--effort", default="balanced")
    args = parser.parse_args()
    args.results.parent.mkdir(parents=True, exist_ok=True)
    rows = pd.read_csv(args.results).to_dict("records") if args.results.exists() else []
    done = {(row["family"], row["seed"], row["effort"]) for row in rows}
    wanted = [(family, seed, args.effort) for family in args.only for seed in args.seeds]
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for draw in wanted:
            if draw not in done:
                rows.append(measure(*draw))
                pd.DataFrame(rows).to_csv(args.results, index=False)
    table = pd.DataFrame(rows).set_index(["family", "seed", "effort"]).loc[wanted]
    table["ratio"] = table["elmx"] / table[["lightgbm", "linear"]].min(axis=1)
    print(table.round(3).to_string())
    mean = np.exp(np.log(table["ratio"]).mean())
    print(f"{mean:.2f} times the better peer's loss; the worst draw has {table['ratio'].max():.2f}")


if __name__ == "__main__":
    main()
