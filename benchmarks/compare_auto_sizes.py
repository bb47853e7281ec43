"""AutoELM on long and wide tables, and on two threads.

python -m benchmarks.compare_auto_sizes [sizes] [threads]
"""

import resource
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
import pandas as pd
from sklearn.datasets import make_friedman1

import elmx
from benchmarks import auto_jobs
from benchmarks.timing import best_seconds, geometric_mean, print_table, run_parts

THREADED = (
    "employee_salaries",
    "king_county",
    "bank_marketing",
    "electricity",
    "diabetes_readmission",
    "give_me_credit",
)
N_TEST = 1000


def friedman(n_rows, n_columns):
    """With unit noise, the best possible R² is about 0.96."""
    return make_friedman1(n_rows + N_TEST, n_columns, noise=1, random_state=0)


def users_and_reviews(n_rows):
    rng, n = np.random.default_rng(0), n_rows + N_TEST
    user, words = rng.permutation(n) % 50_000, rng.zipf(1.3, (n, 20)) % 20_000
    y = rng.normal(size=50_000)[user] + rng.normal(size=20_000)[words].sum(axis=1) / 4
    reviews = [" ".join(f"w{word}" for word in row) for row in words]
    return pd.DataFrame({"user": [f"u{code}" for code in user], "review": reviews}), y


TABLES = {
    "100,000 × 20": partial(friedman, 100_000, 20),
    "1,000,000 × 20": partial(friedman, 1_000_000, 20),
    "200 × 5,000": partial(friedman, 200, 5000),
    "100,000 rows, 50,000 categories and text": partial(users_and_reviews, 100_000),
}


def _resident_megabytes():
    with open("/proc/self/statm") as file:
        return int(file.read().split()[1]) * resource.getpagesize() / 1e6


def _fit(name):
    X, y = TABLES[name]()
    X_train, before, start = X[:-N_TEST], _resident_megabytes(), time.process_time()
    model = elmx.AutoELMRegressor(random_state=0, n_jobs=1).fit(X_train, y[:-N_TEST])
    seconds = time.process_time() - start
    added = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6 - before
    return name, f"{seconds:.1f}", f"{added:.0f}", f"{model.score(X[-N_TEST:], y[-N_TEST:]):.3f}"


def sizes():
    """Each fit has a process of its own, for its peak memory. This part needs Linux."""
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        print_table(["Table", "Fit, CPU s", "Memory added, MB", "R²"], pool.map(_fit, TABLES))


def threads():
    rows = []
    for job in (job for job in auto_jobs.jobs("plain") if job.table in THREADED):
        X, y = auto_jobs.load(job)
        train = auto_jobs.split(job, X, y, 0.25)[0]
        kind = elmx.AutoELMClassifier if job.classify else elmx.AutoELMRegressor
        fits = (
            partial(kind(random_state=0, n_jobs=n).fit, X.iloc[train], y[train]) for n in (1, 2)
        )
        rows.append((job.table, *map(best_seconds, fits)))
    shown = [(name, f"{one:.2f}", f"{two:.2f}", f"{one / two:.2f}") for name, one, two in rows]
    mean = geometric_mean([one / two for _, one, two in rows])
    print_table(
        ["Table", "One thread, s", "Two, s", "Speed-up"], [*shown, ("Mean", "", "", f"{mean:.2f}")]
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    run_parts([sizes, threads], __doc__)
