from functools import partial

import elmx
from elmx import baselines

from .common import table, with_time_and_memory

# The papers' settings, with which the history of these benchmarks began.
LEA = {"weight_scale": 1.0}
QEC_UNITS = {"weight_scale": 1.0, "scaling": "minmax"}
MODELS = {
    "elm": partial(elmx.ELMRegressor, n_hidden=200, alpha=1e-3),
    "elm, leave-one-out": partial(elmx.ELMRegressor, n_hidden=200),
    "elm, classes": partial(elmx.ELMClassifier, n_hidden=200, alpha=1e-3),
    "elm, pruned": partial(elmx.ELMRegressor, n_hidden=200, prune=True),
    "lea": partial(elmx.LEAEnsembleRegressor, **LEA),
    "lea, defaults": elmx.LEAEnsembleRegressor,
    "lea, classes": partial(elmx.LEAEnsembleClassifier, **LEA),
    "lea, multimodal": partial(elmx.LEAEnsembleRegressor, search="multimodal", **LEA),
    "qec": partial(elmx.QECELMRegressor, n_hidden=200, radius=1.0),
    "meta-qec": partial(elmx.MetaQECELMRegressor, n_bases=11, n_hidden=139, radius=1.0),
    "meta-qec, auto": partial(
        elmx.MetaQECELMRegressor, n_bases=11, n_hidden=139, radius="auto", **QEC_UNITS
    ),
    "meta-elm": partial(baselines.MetaELMRegressor, n_bases=11, n_hidden=139),
    "noelm, classes": baselines.NOELMClassifier,
}


def fitting(name, n):
    return partial(
        MODELS[name](random_state=0).fit, *table(n, classes=10 * name.endswith("classes"))
    )


@with_time_and_memory
class Fit:
    param_names = ("model",)
    params = (list(MODELS),)

    def setup(self, model):
        self.run = fitting(model, 8000)


@with_time_and_memory
class Screening:
    """A short table gets no screen, a middling one a single screen, and a long one several."""

    param_names = ("screening", "rows")
    params = ((True, False), (300, 1500, 20_000))

    def setup(self, screening, rows):
        model = elmx.LEAEnsembleRegressor(screening=screening, random_state=0, **LEA)
        self.run = partial(model.fit, *table(rows))


@with_time_and_memory
class Stream:
    """Predicting a row and then learning it, 200 times."""

    param_names = ("forgetting_factor",)
    params = ((1.0, 0.999),)

    def setup(self, forgetting_factor):
        self.X, self.y = table(1200)
        model = elmx.ELMRegressor(n_hidden=500, alpha=0.01, forgetting_factor=forgetting_factor)
        self.model = model.fit(self.X[200:], self.y[200:])

    def run(self):
        for i in range(200):
            self.model.predict(self.X[i : i + 1])
            self.model.partial_fit(self.X[i : i + 1], self.y[i : i + 1])


@with_time_and_memory
class Predict:
    param_names = ("model", "rows")
    params = (("elm", "lea", "lea, classes", "meta-qec"), (1, 100_000))

    def setup(self, model, rows):
        self.run = partial(fitting(model, 1000)().predict, table(rows)[0])
