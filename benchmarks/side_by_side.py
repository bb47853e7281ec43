"""elmx beside plain NumPy and scikit-learn, as ratios within one run.

python -m benchmarks.side_by_side [ensemble] [one-thread] [limit] [meta-qec] [one-row]
                                  [screening] [precision] [vehicle]
"""

import time
from functools import partial

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.preprocessing import minmax_scale
from threadpoolctl import threadpool_limits

import elmx
from benchmarks import numpy_recipe, tables
from benchmarks.timing import best_seconds, geometric_mean, print_table, run_parts
from elmx._data.row_source import RowSource
from elmx._data.splits import by_class
from elmx._kernels import outputs
from elmx._kernels.inputs import Activation, Layers, Rows
from elmx._layers.fitness import Scorer
from elmx._utils.parallel import Workers, thread_count
from elmx.study._lea_eelm import WIDTHS

FAF = Activation("faf")


def at_best_blas_threads(function):
    times = []
    for threads in sorted({1, thread_count(None)}):
        with threadpool_limits(threads):
            times.append(best_seconds(function, repeats=3))
    return min(times)


def papers_ensemble(data, **settings):
    kind = elmx.LEAEnsembleClassifier if data.classify else elmx.LEAEnsembleRegressor
    return kind(n_hidden=tables.width(data), weight_scale=1.0, **{"random_state": 0, **settings})


def fit(model, split):
    return model.fit(split.X_train, split.y_train, split.X_val, split.y_val)


def candidates(split, count):
    shape = count, split.X_train.shape[1] + 1, tables.width(split.data)
    return np.random.default_rng(0).uniform(-1, 1, shape)


def score_with_numpy(thetas, scaled):
    return [numpy_recipe.fitness(theta, *scaled) for theta in thetas]


def against_the_recipe(time_recipe, time_fit, variants):
    """Whole fits, with the paper's settings, against 20 NumPy candidates scaled to 2,100."""
    rows, ratios = [], []
    for name in ("boston", "abalone", "california", "satellite", "letter"):
        split = tables.paper_split(name, 42)
        recipe = partial(score_with_numpy, candidates(split, 20), tables.prepared(split))
        numpy = time_recipe(recipe) * 2100 / 20
        ours = [
            time_fit(partial(fit, papers_ensemble(split.data, **settings), split))
            for settings in variants.values()
        ]
        ratios.append([numpy / seconds for seconds in ours])
        rows.append(
            [name, f"{numpy:.1f} s", f"{ours[0]:.3f} s", *(f"{r:.0f}×" for r in ratios[-1])]
        )
    means = (f"{geometric_mean(column):.0f}×" for column in np.transpose(ratios))
    print_table(["Table", "NumPy", "elmx", *variants], [*rows, ["Geometric mean", "", "", *means]])


def ensemble():
    """By the clock, on all the cores. It needs a machine that does nothing else."""
    variants = {"Speed-up": {}, "On one thread": {"n_jobs": 1}}
    against_the_recipe(at_best_blas_threads, partial(best_seconds, repeats=3), variants)


def one_thread():
    """By processor time, which other work on the machine disturbs far less."""
    seconds = partial(best_seconds, repeats=3, clock=time.process_time)
    variants = {"Speed-up": {"n_jobs": 1}, "Without screening": {"n_jobs": 1, "screening": False}}
    with threadpool_limits(1):
        against_the_recipe(seconds, seconds, variants)


def activation_seconds(single):
    """FAF's cost per value: a cached pass with it, less the same pass with ReLU."""
    rows, theta = Rows(np.random.default_rng(0).normal(size=(512, 1))), np.ones((2000, 2, 12))

    def seconds(name):
        layers, coef = Layers(theta, Activation(name)), np.ones((2000, 12, 1))
        return best_seconds(partial(outputs.squared_errors, rows, layers, coef, single), 20)

    return (seconds("faf") - seconds("relu")) / (2000 * 12 * 512)


def limit():
    """One letter candidate on one thread, against the least time that its arithmetic allows."""
    split = tables.paper_split("letter", 42)
    X, T, X_val, T_val = tables.prepared(split)
    (n, d), n_val, k, layers = X.shape, len(X_val), T.shape[1], Layers(candidates(split, 100), FAF)
    w = layers.width
    # HᵀT is one addition per value, since the rows are sorted by class.
    needed = (
        (n + n_val) * d * w + n * w * (w + 1) / 2 + n * w + n_val * w * k + w**3 / 6 + w * w * k
    )
    rows = []
    with Workers(1) as workers:
        train, validation = (
            RowSource(by_class(Rows(Z, targets=targets.argmax(axis=1), n_classes=k)), workers)
            for Z, targets in [(X, T), (X_val, T_val)]
        )
        for dtype in (np.float32, np.float64):
            single, square = dtype is np.float32, np.ones((2000, 2000), dtype)
            rate = 2000**3 / best_seconds(partial(np.matmul, square, square.copy()))
            faf = activation_seconds(single)
            floor = needed / rate + (n + n_val) * w * faf
            took = (
                best_seconds(partial(Scorer(train, validation, 0.0, single).fitness, layers)) / 100
            )
            times = (f"{1e3 * seconds:.2f} ms" for seconds in (floor, took))
            rows.append(
                [
                    dtype.__name__,
                    f"{rate / 1e9:.0f} G/s",
                    f"{faf * 1e9:.2f} ns",
                    *times,
                    f"{floor / took:.0%}",
                ]
            )
    print_table(["Precision", "gemm multiply-adds", "FAF", "Limit", "Measured", "Share"], rows)


def meta_qec():
    """California with the paper's 8,000 rows and 11 bases of 139 nodes."""
    X, y = tables.load("california")
    chosen = np.random.default_rng(0).permutation(len(X))[:8000]
    X, y, settings = X[chosen], y[chosen], {"n_bases": 11, "n_hidden": 139, "random_state": 0}
    scaled = minmax_scale(X, (-1, 1)), minmax_scale(y)
    seconds = {
        "Meta-QEC-ELM": best_seconds(
            lambda: elmx.MetaQECELMRegressor(radius=1.0, **settings).fit(X, y), 20
        ),
        "The paper's algorithm in NumPy": at_best_blas_threads(
            lambda: numpy_recipe.meta_qec(*scaled, 11, 139, np.random.default_rng(0))
        ),
        "Meta-ELM": best_seconds(lambda: elmx.baselines.MetaELMRegressor(**settings).fit(X, y), 20),
    }
    rows = [
        [name, f"{1e3 * s:.0f} ms", f"{s / seconds['Meta-QEC-ELM']:.1f}"]
        for name, s in seconds.items()
    ]
    print_table(["Fit", "Time", "Relative"], rows)


def one_row():
    X, y = tables.load("california")
    models = [
        elmx.LEAEnsembleRegressor(weight_scale=1.0, random_state=0),
        HistGradientBoostingRegressor(random_state=0),
    ]
    seconds = [best_seconds(partial(model.fit(X, y).predict, X[:1]), 1000) for model in models]
    rows = [
        [type(model).__name__, f"{1e6 * s:.0f} µs", f"{s / seconds[0]:.0f}"]
        for model, s in zip(models, seconds, strict=True)
    ]
    print_table(["Predicting one row", "Time", "Relative"], rows)


def ten_runs(name, **settings):
    splits = (tables.paper_split(name, seed) for seed in range(42, 52))
    return np.array([s.score(s.fit(papers_ensemble(s.data, **settings))) for s in splits])


def in_standard_errors(differences):
    error = np.std(differences, ddof=1) / np.sqrt(len(differences))
    return np.mean(differences) / error if error else 0


def paired_table(header, first, second):
    """Mean test scores over ten runs, and how much worse `first` is, in standard errors."""
    rows, pooled = [], []
    for name in WIDTHS:
        a, b = (ten_runs(name, random_state=None, **settings) for settings in (first, second))
        losses = b - a if tables.paper_split(name, 42).data.classify else a - b
        pooled.append(losses / b.mean())
        worse = f"{in_standard_errors(losses):.1f}"
        rows.append([name, f"{a.mean():.5g}", f"{b.mean():.5g}", worse, sum(a == b)])
    together = f"{in_standard_errors(np.mean(pooled, axis=0)):.1f}"
    rows.append(["All, as shares of the mean", "", "", together, sum(row[-1] for row in rows)])
    print_table(["Table", *header, "Worse by", "Identical runs"], rows)


def screening():
    paired_table(["Screened", "Unscreened"], {}, {"screening": False})


def precision():
    unscreened = {"screening": False}
    paired_table(["Mixed", "float64"], unscreened, {**unscreened, "precision": "float64"})


def vehicle():
    """Mean accuracy over 100 splits that the reproduction does not use, by length of search."""
    splits = [tables.paper_split("vehicle", seed) for seed in range(100, 200)]
    rows = []
    for name, settings in {"Published": {}, "None": {"n_iter": 0}}.items():
        models = (
            papers_ensemble(s.data, random_state=s.seed, screening=False, **settings)
            for s in splits
        )
        scores = [s.score(fit(model, s)) for s, model in zip(splits, models, strict=True)]
        rows.append([name, f"{np.mean(scores):.3f}", f"{np.std(scores, ddof=1):.3f}"])
    print_table(["Search", "Accuracy", "Standard deviation"], rows)


if __name__ == "__main__":
    elmx.show_config()
    run_parts(
        [ensemble, one_thread, limit, meta_qec, one_row],
        __doc__,
        on_request=[screening, precision, vehicle],
    )
