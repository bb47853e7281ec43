"""AutoELM's time and memory on long and wide tables, and under a time limit.

    python -m benchmarks.compare_auto_sizes

Each case runs in a process of its own, so that its peak memory is its own. It needs Linux.
"""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

from sklearn.datasets import make_friedman1

from benchmarks.compare_auto import load_table, split_table
from elmx import AutoELMClassifier, AutoELMRegressor


def friedman(n_rows, n_columns):
    X, y = make_friedman1(n_rows + 1000, n_columns, noise=1.0, random_state=0)
    return AutoELMRegressor(), X[:n_rows], X[n_rows:], y[:n_rows], y[n_rows:]


def limited_adult():
    return AutoELMClassifier(time_limit=5), *split_table(*load_table("adult"), True, 0)


CASES = {
    "50,000 x 20": partial(friedman, 50_000, 20),
    "150,000 x 20": partial(friedman, 150_000, 20),
    "500,000 x 20": partial(friedman, 500_000, 20),
    "200 x 5,000": partial(friedman, 200, 5000),
    "adult, time_limit=5": limited_adult,
}


def measure(case, threads):
    model, X, X_test, y, y_test = CASES[case]()
    start = time.perf_counter()
    model.set_params(random_state=0, n_jobs=threads).fit(X, y)
    seconds = time.perf_counter() - start
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    return f"| {case} | {seconds:.1f} | {megabytes:.0f} | {model.score(X_test, y_test):.3f} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--threads", type=int, default=1)
    args = parser.parse_args()
    print("| RowSource | Fit, s | Peak memory, MB | R² or accuracy |\n| --- | ---: | ---: | ---: |")
    for case in args.cases:
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            print(process.submit(measure, case, args.threads).result(), flush=True)


if __name__ == "__main__":
    main()
