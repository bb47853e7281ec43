from functools import partial

import elmx
from elmx import baselines

from .common import table, with_time_and_memory

MODELS = {
    "elm": partial(elmx.ELMRegressor, n_hidden=200, alpha=1e-3),
    "elm, leave-one-out": partial(elmx.ELMRegressor, n_hidden=200),
    "elm, classes": partial(elmx.ELMClassifier, n_hidden=200, alpha=1e-3),
    "lea": elmx.LEAEnsembleRegressor,
    "lea, classes": elmx.LEAEnsembleClassifier,
    "lea, multimodal": partial(elmx.LEAEnsembleRegressor, search="multimodal"),
    "qec": partial(elmx.QECELMRegressor, n_hidden=200),
    "meta-qec": partial(elmx.MetaQECELMRegressor, n_bases=11, n_hidden=139),
    "meta-qec, auto": partial(elmx.MetaQECELMRegressor, n_bases=11, n_hidden=139, radius="auto"),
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
        model = elmx.LEAEnsembleRegressor(screening=screening, random_state=0)
        self.run = partial(model.fit, *table(rows))


@with_time_and_memory
class Predict:
    param_names = ("model", "rows")
    params = (("elm", "lea", "lea, classes", "meta-qec"), (1, 100_000))

    def setup(self, model, rows):
        self.run = partial(fitting(model, 1000)().predict, table(rows)[0])
