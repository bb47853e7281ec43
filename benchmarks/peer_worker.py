"""Times one library on one case, inside that library's own environment. `peers.py` runs it.

python -m benchmarks.peer_worker LIBRARY CASE.npz WIDTH fit|search|rvfl|deep
"""

import json
import sys
import time

import numpy as np

from benchmarks.timing import best_seconds

ALPHA = 1e-3
DEPTH, DRAWS = 4, 5
POPULATION, ITERATIONS = 100, 20


def fit_elmx(X, T, width):
    import elmx

    if T.shape[1] == 1:
        return elmx.ELMRegressor(n_hidden=width, alpha=ALPHA, random_state=0).fit(X, T).predict
    model = elmx.ELMClassifier(n_hidden=width, alpha=ALPHA, random_state=0)
    return model.fit(X, T.argmax(axis=1)).predict


def fit_hpelm(X, T, width):
    import hpelm

    np.random.seed(0)  # noqa: NPY002 (it has no other way to take a seed)
    model = hpelm.ELM(X.shape[1], T.shape[1], norm=ALPHA)
    model.add_neurons(width, "sigm")
    model.train(X, T)
    return model.predict


def fit_scikit_elm(X, T, width):
    from skelm import ELMRegressor

    return (
        ELMRegressor(n_neurons=width, ufunc="sigm", alpha=ALPHA, random_state=0).fit(X, T).predict
    )


def fit_pyoselm(X, T, width):
    from pyoselm import OSELMRegressor

    return OSELMRegressor(n_hidden=width, activation_func="sigmoid").fit(X, T).predict


def fit_pyrcn(X, T, width):
    from pyrcn.extreme_learning_machine import ELMRegressor

    model = ELMRegressor(hidden_layer_size=width, input_activation="logistic", alpha=ALPHA)
    return model.fit(X, T).predict


def fit_intelelm(X, T, width):
    from intelelm import ElmRegressor

    return ElmRegressor(layer_sizes=(width,), act_name="sigmoid", seed=0).fit(X, T).predict


def fit_graforvfl(X, T, width):
    from graforvfl import RvflRegressor

    return RvflRegressor(size_hidden=width, reg_alpha=ALPHA, seed=0).fit(X, T).predict


def _fitted(regressor, classifier, X, T, **settings):
    if T.shape[1] == 1:
        return regressor(**settings).fit(X, T).predict
    return classifier(**settings).fit(X, T.argmax(axis=1)).predict


def rvfl_elmx(X, T, width, seed, depth=1):
    from elmx import RVFLClassifier, RVFLRegressor

    settings = {"n_hidden": width, "n_layers": depth, "alpha": ALPHA, "random_state": seed}
    return _fitted(RVFLRegressor, RVFLClassifier, X, T, **settings)


def rvfl_graforvfl(X, T, width, seed):
    from graforvfl import RvflRegressor

    return RvflRegressor(size_hidden=width, reg_alpha=ALPHA, seed=seed).fit(X, T).predict


def _gfdl_settings(width, seed, depth):
    # Its defaults are linear nodes with positive weights, which would not be a fair rival.
    nodes = {"activation": "sigmoid", "weight_scheme": "normal"}
    return {"hidden_layer_sizes": (width,) * depth, "reg_alpha": ALPHA, "seed": seed, **nodes}


def rvfl_gfdl(X, T, width, seed):
    from gfdl.model import GFDLClassifier, GFDLRegressor

    return _fitted(GFDLRegressor, GFDLClassifier, X, T, **_gfdl_settings(width, seed, 1))


def deep_elmx(X, T, width, seed):
    return rvfl_elmx(X, T, width, seed, DEPTH)


def deep_gfdl(X, T, width, seed):
    from gfdl.model import EnsembleGFDLClassifier

    return _fitted(None, EnsembleGFDLClassifier, X, T, **_gfdl_settings(width, seed, DEPTH))


def search_elmx(X, T, width):
    import elmx

    model = elmx.LEAEnsembleRegressor(n_hidden=width, population_size=POPULATION, n_iter=ITERATIONS)
    model.set_params(random_state=0, weight_scale=1.0, screening=False).fit(X, T)
    return POPULATION * (ITERATIONS + 1)


def search_intelelm(X, T, width):
    from intelelm import MhaElmRegressor

    class Counted(MhaElmRegressor):
        calls = 0

        def objective_function(self, solution=None):
            Counted.calls += 1
            return super().objective_function(solution)

    budget = {"epoch": ITERATIONS, "pop_size": POPULATION}
    Counted(layer_sizes=(width,), act_name="sigmoid", optim_params=budget, seed=0).fit(X, T)
    return Counted.calls


def score(predict, case):
    X_test, T_test = case["X_test"], case["T_test"]
    predicted = np.asarray(predict(X_test)).reshape(len(X_test), -1)
    if T_test.shape[1] == 1:
        return 1 - np.mean((predicted - T_test) ** 2) / T_test.var()
    labels = predicted.argmax(axis=1) if predicted.shape[1] > 1 else predicted[:, 0]
    return np.mean(labels == T_test.argmax(axis=1))


def time_draws(fit, case, width):
    """The least CPU time and the mean score of several draws of the weights."""
    X, T, times, scores = case["X"], case["T"], [], []
    for seed in range(DRAWS):
        start = time.process_time()
        predict = fit(X, T, width, seed)
        times.append(time.process_time() - start)
        scores.append(score(predict, case))
    return {"fit": min(times), "score": np.mean(scores)}


def time_fit(fit, case, width):
    X, T, X_test = (case[name] for name in ("X", "T", "X_test"))
    predict = fit(X, T, width)  # This first call also pays for the imports.
    many = np.resize(X_test, (100_000, X.shape[1]))
    return {
        "fit": best_seconds(lambda: fit(X, T, width), 10, budget=1.5),
        "predict": best_seconds(lambda: predict(many), 5, budget=1),
        "score": score(predict, case),
    }


def time_search(search, case, width):
    X, T = case["X"], case["T"]
    search(X[:50], T[:50], 2)
    counts = []
    seconds = best_seconds(lambda: counts.append(search(X, T, width)), 3)
    return {"candidate": seconds / counts[0]}


if __name__ == "__main__":
    library, path, width, job = sys.argv[1:]
    function = globals()[f"{job}_{library.replace('-', '_')}"]
    timer = {"fit": time_fit, "search": time_search}.get(job, time_draws)
    print(json.dumps(timer(function, np.load(path), int(width))))
