"""How an AutoELM fit uses threads: measured on two, and simulated on sixteen.

python -m benchmarks.auto_threads [measured] [simulated]
"""

import time
import warnings
from functools import partial
from unittest import mock

import elmx
from benchmarks import auto_jobs
from benchmarks.timing import best_seconds, geometric_mean, print_table, run_parts
from elmx._utils.parallel import Workers

TABLES = (
    "employee_salaries",
    "king_county",
    "bank_marketing",
    "electricity",
    "diabetes_readmission",
    "give_me_credit",
)
EFFORTS = ("balanced", "fast")
N_CORES = 16


class Replay:
    """Stands in for `Workers._map`, and counts the seconds that ideal cores would have saved.

    A batch of tasks takes as long as its longest one, or as its even share of the work.
    """

    def __init__(self):
        self.saved = 0.0

    def map(self, function, items, ahead):
        work = longest = 0.0
        for item in items:
            saved, start = self.saved, time.perf_counter()
            result = function(item)
            seconds = time.perf_counter() - start
            longest = max(longest, seconds - (self.saved - saved))
            work += seconds
            self.saved = saved
            yield result
        self.saved += work - max(longest, work / N_CORES)


def fit_auto(kind, X, y, effort, n_jobs):
    kind(effort=effort, random_state=0, n_jobs=n_jobs).fit(X, y)


def print_speed_ups(speed_up):
    """`speed_up` is given a function that fits on the threads that it is told."""
    found = {}
    for job in (job for job in auto_jobs.jobs("plain") if job.table in TABLES):
        X, y = auto_jobs.load(job)
        train = auto_jobs.split(job, X, y, 0.25)[0]
        kind = elmx.AutoELMClassifier if job.classify else elmx.AutoELMRegressor
        fit = partial(fit_auto, kind, X.iloc[train], y[train])
        found[job.table] = [speed_up(partial(fit, effort)) for effort in EFFORTS]
    found["Mean"] = [geometric_mean(column) for column in zip(*found.values(), strict=True)]
    rows = [(name, *(f"{ratio:.2f}" for ratio in ratios)) for name, ratios in found.items()]
    print_table(["Speed-up", *EFFORTS], rows)


def measured():
    print_speed_ups(lambda fit: best_seconds(partial(fit, 1)) / best_seconds(partial(fit, 2)))


def simulated():
    """An upper bound: it ignores the GIL, and the memory that cores share."""

    def speed_up(fit):
        replay, start = Replay(), time.perf_counter()
        with mock.patch.object(Workers, "_map", replay.map):
            fit(1)
        seconds = time.perf_counter() - start
        return seconds / (seconds - replay.saved)

    print_speed_ups(speed_up)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    run_parts([measured, simulated], __doc__)
