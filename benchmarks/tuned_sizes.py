"""Meta-QEC-ELM with tuned sizes beside the paper's, on its seven tables and on one thread.

python -m benchmarks.tuned_sizes [RUNS]
"""

import sys
import time

import numpy as np
from sklearn.metrics import root_mean_squared_error

import elmx
from benchmarks.tables import DATA_DIR
from benchmarks.timing import print_table
from elmx.study._meta_qec import _TABLES, META_QEC


def run(split, seed, n_bases, n_hidden):
    model = elmx.MetaQECELMRegressor(
        n_bases=n_bases, n_hidden=n_hidden, radius=1.0, random_state=seed, n_jobs=1
    )
    start = time.process_time()
    model.fit(split.X_train, split.y_train)
    seconds = time.process_time() - start
    error = root_mean_squared_error(split.y_test, model.predict(split.X_test))
    return error / np.ptp(split.y_train), seconds, model.n_bases_, model.n_hidden_


def compare(name, n_runs):
    data, setting, runs = META_QEC.load(name, DATA_DIR), _TABLES[name], []
    for seed in range(42, 42 + n_runs):
        sizes = (setting.n_bases, setting.n_hidden), ("tuned", "tuned")
        runs.append([run(data.split(seed), seed, *pair) for pair in sizes])
    paper, tuned = np.median(runs, axis=0)
    cells = [cell for r in (paper, tuned) for cell in (f"{r[2]:.0f} × {r[3]:.0f}", f"{r[0]:.4f}")]
    return [name, *cells, f"{tuned[1] / paper[1]:.1f}×"]


if __name__ == "__main__":
    n_runs = int(sys.argv[1]) if sys.argv[1:] else 30
    header = ["Table", "Paper's sizes", "RMSE", "Tuned sizes", "RMSE", "Time to fit"]
    print_table(header, (compare(name, n_runs) for name in _TABLES))
