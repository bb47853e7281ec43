"""AutoELM on long and wide tables.

python -m benchmarks.compare_auto_sizes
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
from benchmarks.timing import print_table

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
    """Each fit has a process of its own, for its peak memory. It needs Linux."""
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        print_table(["Table", "Fit, CPU s", "Memory added, MB", "R²"], pool.map(_fit, TABLES))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    sizes()
