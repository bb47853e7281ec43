"""AutoELM's `explain` beside shap's explainers, on the same model and 100 background rows.

Run ``python -m benchmarks.explanations [few-columns] [ames]``. It needs shap. Times are CPU time on
one thread. An error is the sum of the absolute differences over that of the absolute values.
"""

import time
import warnings

import numpy as np
import pandas as pd
import shap

import elmx
from benchmarks.tables import DATA_DIR
from benchmarks.timing import print_table, run_parts

N_BACKGROUND, N_SHAP_ROWS = 100, 8


def fitted(name, kind, n_rows):
    """A model, some of its training rows, and rows that it has not seen."""
    X = pd.read_csv(next(DATA_DIR.glob(f"{name}.csv*"))).sample(frac=1, random_state=0)
    y = X.pop("target")
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    model = kind(random_state=0, n_jobs=1).fit(X[n_rows:], y[n_rows:])
    return model, X[-N_BACKGROUND:], X[:n_rows]


def by_shap(explainer, predict, background, **settings):
    """shap masks only numbers, so it gets the categories' codes."""
    types = background.select_dtypes("category").dtypes

    def codes(X):
        return X.assign(**{name: X[name].cat.codes for name in types.index}).to_numpy(float)

    def function(values):
        columns = dict(zip(background, values.T, strict=True))
        for name, dtype in types.items():
            columns[name] = pd.Categorical.from_codes(columns[name].astype(int), dtype=dtype)
        return predict(pd.DataFrame(columns))

    np.testing.assert_allclose(function(codes(background)), predict(background))
    explain = explainer(function, shap.maskers.Independent(codes(background)), **settings)
    return lambda X: explain(codes(X), silent=True).values


def timed(explain, X):
    start = time.process_time()
    values = explain(X)
    return values, (time.process_time() - start) / len(X)


def error(values, reference):
    return f"{np.abs(values - reference).sum() / np.abs(reference).sum():.3%}"


def few_columns():
    rows = []
    for name, kind in ("concrete", elmx.AutoELMRegressor), ("pima", elmx.AutoELMClassifier):
        model, background, X = fitted(name, kind, 4)
        predict = getattr(model, "predict_proba", model.predict)
        exact = by_shap(shap.ExactExplainer, predict, background)(X)
        rows.append([name, error(model.explain(X, background).values, exact)])
    print_table(["Table", "Error against enumeration"], rows)


def ames():
    model, background, X = fitted("ames", elmx.AutoELMRegressor, 1000)
    ours, our_time = timed(lambda rows: model.explain(rows, background).values, X)
    permute = by_shap(shap.PermutationExplainer, model.predict, background, seed=0)
    permute(X[:1])  # numba compiles on the first call.
    theirs, their_time = timed(permute, X[:N_SHAP_ROWS])
    # Each copy of a background row gets its own permutations, so this is 20 times as long a run.
    copies = [pd.concat([background] * 10).sample(frac=1, random_state=seed) for seed in (0, 1)]
    long_run = np.mean([model.explain(X[:N_SHAP_ROWS], rows).values for rows in copies], axis=0)
    print_table(
        ["Method", "Rows timed", "Seconds for 1,000 rows", "Error against a long run"],
        [
            ["explain", len(X), f"{1000 * our_time:,.0f}", error(ours[:N_SHAP_ROWS], long_run)],
            ["shap", N_SHAP_ROWS, f"{1000 * their_time:,.0f}", error(theirs, long_run)],
        ],
    )
    print(f"explain is {their_time / our_time:.0f} times as fast.")


if __name__ == "__main__":
    # Batches of mixed rows are unlike the training table, by design.
    warnings.simplefilter("ignore", elmx.ColumnWarning)
    run_parts([few_columns, ames], __doc__)
