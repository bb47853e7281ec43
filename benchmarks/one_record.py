"""AutoELM on one raw record of ames, beside LightGBM on a one-row frame. Both have their defaults.

Run ``python -m benchmarks.one_record``. It needs LightGBM. Times are medians of CPU time on one
thread, and each call gets another row.
"""

import time

import lightgbm
import numpy as np
import pandas as pd

import elmx
from benchmarks.tables import DATA_DIR
from benchmarks.timing import print_table

N_TURNS, ROWS_PER_TURN = 5, 20


def seconds_each(predict, inputs):
    times = []
    for each in inputs:
        start = time.process_time()
        predict(each)
        times.append(time.process_time() - start)
    return times


def main():
    X = pd.read_csv(DATA_DIR / "ames.csv")
    y = X.pop("target")
    categories = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
    ours = elmx.AutoELMRegressor(random_state=0, n_jobs=1).fit(X, y)
    theirs = lightgbm.LGBMRegressor(n_jobs=1, verbose=-1).fit(categories, y)

    rows = range(N_TURNS * ROWS_PER_TURN)
    records = [X.iloc[[row]].to_dict("records") for row in rows]
    cases = {
        "LightGBM, a one-row frame": (theirs.predict, [categories.iloc[[row]] for row in rows]),
        "AutoELM, a record": (ours.predict, records),
        "AutoELM, a record's interval": (ours.predict_interval, records),
        "AutoELM, a one-row frame": (ours.predict, [X.iloc[[row]] for row in rows]),
    }
    # They take turns, so that a busy spell slows them all.
    times = {name: [] for name in cases}
    for start in rows[::ROWS_PER_TURN]:
        for name, (predict, inputs) in cases.items():
            times[name] += seconds_each(predict, inputs[start : start + ROWS_PER_TURN])
    medians = {name: np.median(each) for name, each in times.items()}
    peer = next(iter(medians.values()))
    print_table(
        ["Prediction", "Microseconds", "Times as fast"],
        [[name, f"{1e6 * own:,.0f}", f"{peer / own:.1f}"] for name, own in medians.items()],
    )


if __name__ == "__main__":
    main()
