"""The ELM's online update, forgetting and pruning, on one thread and by processor time.

python -m benchmarks.streams [speed] [drift] [forgetting] [pruning]

`speed` needs pyoselm, and `pruning` needs hpelm: pip install pyoselm==1.2.0 hpelm==1.0.10
"""

import contextlib
import io
import itertools
import time
from functools import partial

import numpy as np
from scipy.special import expit
from threadpoolctl import threadpool_limits

import elmx
from benchmarks.timing import best_seconds, print_table, run_parts

WIDTH, ALPHA, FIRST_ROWS = 500, 0.01, 1000
cpu_seconds = partial(best_seconds, clock=time.process_time)


def smooth(n, d, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d))
    return X, np.sin(X[:, 0]) + 0.5 * X[:, 1] + 0.2 * X[:, 2] ** 2 + 0.1 * rng.normal(size=n)


def predict_then_learn(model):
    def step(x, y):
        model.predict(x)
        model.partial_fit(x, y)

    return step


def recursive_least_squares(X, y):
    rng = np.random.default_rng(0)
    W, b = rng.uniform(-0.5, 0.5, (X.shape[1], WIDTH)), rng.uniform(-0.5, 0.5, WIDTH)
    H = expit(X @ W + b)
    P = np.linalg.inv(H.T @ H + ALPHA * np.eye(WIDTH))
    beta = P @ H.T @ y

    def step(x, y):
        nonlocal P, beta
        h = expit(x[0] @ W + b)
        direction = P @ h
        gain = direction / (1 + h @ direction)
        beta += gain * (y[0] - h @ beta)
        P -= np.outer(gain, direction)

    return step


def speed():
    """Predicting a row and then learning it. The best of 40 short rounds, taken in turns."""
    from pyoselm import OSELMRegressor

    X, y = smooth(2 * FIRST_ROWS, 10)
    first = X[:FIRST_ROWS], y[:FIRST_ROWS]
    ours = partial(elmx.ELMRegressor, n_hidden=WIDTH, alpha=ALPHA, random_state=0)
    peer = OSELMRegressor(n_hidden=WIDTH, use_woodbury=True, random_state=0)
    methods = {
        "elmx": (predict_then_learn(ours().fit(*first)), 100),
        "elmx, forgetting": (predict_then_learn(ours(forgetting_factor=0.999).fit(*first)), 100),
        "Recursive least squares in NumPy": (recursive_least_squares(*first), 100),
        "pyoselm": (predict_then_learn(peer.fit(*first)), 1),
    }
    places, seconds = itertools.cycle(range(FIRST_ROWS, len(y))), {name: [] for name in methods}
    for _, (name, (step, count)) in itertools.product(range(40), methods.items()):
        start = time.process_time()
        for i in itertools.islice(places, count):
            step(X[i : i + 1], y[i : i + 1])
        seconds[name].append((time.process_time() - start) / count)
    best = {name: min(own) for name, own in seconds.items()}
    rows = [[name, f"{1e6 * s:.0f} µs", f"{s / best['elmx']:.1f}"] for name, s in best.items()]
    print_table([f"One row, {WIDTH} nodes", "Time", "Relative"], rows)


def drift():
    """How far 100,000 single rows leave the model from one that took them in a batch."""
    (X, y), X_test = smooth(FIRST_ROWS + 100_000, 10), smooth(2000, 10, seed=1)[0]
    batch, stream = (
        elmx.ELMRegressor(n_hidden=WIDTH, alpha=ALPHA, random_state=0).fit(
            X[:FIRST_ROWS], y[:FIRST_ROWS]
        )
        for _ in range(2)
    )
    batch.partial_fit(X[FIRST_ROWS:], y[FIRST_ROWS:])
    for i in range(FIRST_ROWS, len(y)):
        stream.partial_fit(X[i : i + 1], y[i : i + 1])
    gap = np.abs(stream.predict(X_test) - batch.predict(X_test)).max() / y.std()
    print(f"\nThe largest difference is {gap:.1e} of the target's standard deviation.")


def forgetting():
    """Test R² after the relation reverses, by memory lengths of 200 rows."""
    (X, y), (X_test, y_test), rows = smooth(3000, 5), smooth(2000, 5, seed=1), []
    for factor in (1, 0.995):
        model = elmx.ELMRegressor(n_hidden=100, forgetting_factor=factor, random_state=0)
        model.partial_fit(X[:2000], y[:2000])
        rows.append([factor, f"{model.score(X_test, y_test):.2f}"])
        for i in range(2000, 3000):
            model.partial_fit(X[i : i + 1], -y[i : i + 1])
            if (i + 1) % 200 == 0:
                rows[-1].append(f"{model.score(X_test, -y_test):.2f}")
    print_table(["forgetting_factor", "Before", *range(1, 6)], rows)


def hpelm_pruned(X, y, seed):
    import hpelm

    np.random.seed(seed)  # noqa: NPY002
    model = hpelm.ELM(X.shape[1], 1)
    model.add_neurons(300, "sigm")
    with contextlib.redirect_stdout(io.StringIO()):
        model.train(X, y[:, None], "LOO", "OP", "r")
    return model, model.nnet.L


def ours_pruned(X, y, seed, prune=True):
    model = elmx.ELMRegressor(n_hidden=300, prune=prune, random_state=seed).fit(X, y)
    return model, model.n_hidden_


def pruning():
    """300 nodes on 2,000 rows of a smooth target with noise of 0.1.

    Sizes and errors are medians of five draws, and times are the best.
    """
    fits = {
        "elmx, not pruned": partial(ours_pruned, prune=False),
        "elmx, pruned": ours_pruned,
        "hpelm, pruned": hpelm_pruned,
    }
    rows = []
    for d, (name, fit) in itertools.product((3, 5), fits.items()):
        (X, y), (X_test, y_test), found = smooth(2000, d), smooth(20_000, d, seed=1), []
        for seed in range(5):
            start = time.process_time()
            model, width = fit(X, y, seed)
            fitting = time.process_time() - start
            rmse = np.sqrt(np.mean((model.predict(X_test).ravel() - y_test) ** 2))
            found.append([width, rmse, fitting, cpu_seconds(partial(model.predict, X_test), 1)])
        (width, rmse), times = np.median(found, axis=0)[:2], np.min(found, axis=0)[2:]
        rows.append([d, name, f"{width:.0f}", f"{rmse:.4f}", *(f"{1e3 * t:.0f} ms" for t in times)])
    print_table(["Columns", "Model", "Nodes", "Test RMSE", "Fit", "Predict 20,000 rows"], rows)


if __name__ == "__main__":
    with threadpool_limits(1):
        run_parts([speed, drift, forgetting, pruning], __doc__)
