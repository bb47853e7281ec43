"""The jobs on which AutoELM is compared with boosted trees: their tables, splits and losses.

The working tables lie in ``scoreboard/tables``, beside the folder of the other public tables.
``scoreboard/jobs.csv`` gives each job's suite, table and loss, and its time or group column.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.model_selection import GroupShuffleSplit, train_test_split

from benchmarks.tables import DATA_DIR

WORKING_DIR = DATA_DIR.parent / "scoreboard"
SUITES = ("plain", "time", "groups", "losses", "monotone", "small")
QUANTILE, POWER = 0.9, 1.5
RISING = {
    "give_me_credit": [
        "NumberOfTime30-59DaysPastDueNotWorse",
        "NumberOfTime60-89DaysPastDueNotWorse",
        "NumberOfTimes90DaysLate",
    ],
    "king_county": ["sqft_living", "grade", "view"],
}
_SMALL = {
    "squared_error": "abalone ames boston california census_house_8l concrete cpu_act",
    "misclassified": "adult letter pima satellite segment shuttle spambase vehicle",
}


class Job(NamedTuple):
    suite: str
    table: str
    loss: str
    column: str = ""
    seed: int = 0

    @property
    def classify(self):
        return self.loss in ("log_loss", "misclassified")


def jobs(suite):
    if suite == "small":
        tables = [(name, loss) for loss, names in _SMALL.items() for name in names.split()]
        return [Job(suite, *table, seed=seed) for table in tables for seed in range(3)]
    listed = [Job(*row) for row in pd.read_csv(WORKING_DIR / "jobs.csv").fillna("").to_numpy()]
    if suite == "monotone":
        return [job._replace(suite=suite) for job in jobs("plain") if job.table in RISING]
    return [job for job in listed if job.suite == suite]


def load(job):
    if job.suite == "small":
        path = next(DATA_DIR.glob(f"{job.table}.csv*"))
        X = pd.read_csv(path, keep_default_na=False, na_values=[""])
    else:
        X = pd.read_csv(WORKING_DIR / "tables" / f"{job.table}.csv.gz", low_memory=False)
    y = X.pop("target")
    for name, column in X.select_dtypes(exclude=["number", "bool"]).items():
        if column.dropna().astype(str).str.match(r"\d{4}-\d\d-\d\d").all():
            X[name] = pd.to_datetime(column, format="ISO8601")
    if job.classify:
        return X, pd.factorize(y, sort=True)[0]
    return X, y.to_numpy(float) / (y.std(ddof=0) if job.suite == "small" else 1)


def split(job, X, y, share):
    """The rows to fit on, and this share to score on: the latest, new groups, or any."""
    if job.suite == "time":
        order = np.argsort(X[job.column].to_numpy(), kind="stable")
        return np.split(order, [int((1 - share) * len(y))])
    if job.suite == "groups":
        splitter = GroupShuffleSplit(1, test_size=share, random_state=job.seed)
        return next(splitter.split(X, groups=pd.factorize(X[job.column])[0]))
    strata = y if job.classify else None
    return train_test_split(
        np.arange(len(y)), test_size=share, random_state=job.seed, stratify=strata
    )


def loss_of(job, y, predicted):
    """For classes, `predicted` holds probabilities."""
    if job.loss == "misclassified":
        # The 0.01 keeps one row from deciding a ratio on a table that is nearly solved.
        return np.mean(predicted.argmax(axis=1) != y) + 0.01
    if job.loss == "log_loss":
        return metrics.log_loss(y, predicted, labels=range(predicted.shape[1]))
    if job.loss == "quantile":
        return metrics.mean_pinball_loss(y, predicted, alpha=QUANTILE)
    if power := {"poisson": 1, "tweedie": POWER, "gamma": 2}.get(job.loss):
        return metrics.mean_tweedie_deviance(y, np.maximum(predicted, 1e-3 * y.mean()), power=power)
    if job.loss == "absolute_error":
        return metrics.mean_absolute_error(y, predicted)
    return metrics.root_mean_squared_error(y, predicted)
