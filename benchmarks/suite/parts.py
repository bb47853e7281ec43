from functools import partial

import numpy as np

from elmx import activations, readout, selection
from elmx._data.row_source import RowSource
from elmx._kernels.inputs import Activation, Layers, Rows
from elmx._layers.fitness import Scorer
from elmx._utils.parallel import Workers

from .common import table, with_time_and_memory


@with_time_and_memory
class Activations:
    param_names = ("name",)
    params = (activations.__all__,)

    def setup(self, name):
        values, function = table(50_000)[0], getattr(activations, name)
        radial = name in ("gaussian", "laplacian", "multiquadric")
        self.run = partial(function, values**2, 0.5) if radial else partial(function, values)


@with_time_and_memory
class OneCandidate:
    param_names = ("width", "way")
    params = ((20, 200), ("float32", "float64", "stable"))

    def setup(self, width, way):
        X, y = table(12_000)
        rows, theta = (
            Rows(X, targets=y[:, None]),
            np.random.default_rng(0).uniform(-1, 1, (1, 17, width)),
        )
        if way == "stable":
            theta[..., 0] = theta[..., 1]
        train, validation = RowSource(rows[:9000], Workers()), RowSource(rows[9000:], Workers())
        layer = Layers(theta, Activation("faf"))

        def run():
            with Workers():
                Scorer(train, validation, 0.0, way == "float32").fitness(layer)

        self.run = run


@with_time_and_memory
class Rules:
    param_names = ("rule", "classes")
    params = (selection.RULES, (False, True))

    def setup(self, rule, classes):
        rng = np.random.default_rng(0)
        y = rng.integers(26, size=4000) if classes else rng.random((4000, 26))
        norms = {"coef_norms": rng.random(20), "fit_norms": rng.random(20)}
        self.run = partial(selection.select, rule, rng.random((20, 4000, 26)), y, 10, **norms)


@with_time_and_memory
class Readouts:
    param_names = ("solver",)
    params = (("least_squares", "ridge_loo", "norm_constrained"),)

    def setup(self, solver):
        self.run = partial(getattr(readout, solver), *table(10_000, 200))
