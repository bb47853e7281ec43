from functools import partial

import numpy as np
import pandas as pd

import elmx
from elmx._auto.members.ramps.nodes import constant_nodes
from elmx._auto.members.ramps.proposals import SEARCH_SETTINGS
from elmx._kernels.auto import meshes, steps, walks
from elmx._kernels.auto.arithmetic import N_LANES, bin_sums
from elmx._kernels.auto.proposals import BlockSearch
from elmx.preprocessing import TableEncoder

from .common import table, with_time_and_memory


@with_time_and_memory
class AutoFit:
    param_names = ("effort", "classes")
    params = (("fast", "balanced"), (0, 2))

    def setup(self, effort, classes):
        model = elmx.AutoELMClassifier if classes else elmx.AutoELMRegressor
        self.run = partial(model(effort=effort, random_state=0).fit, *table(5000, classes=classes))


@with_time_and_memory
class AutoPredict:
    param_names = ("rows",)
    params = ((1, 100_000),)

    def setup(self, rows):
        model = elmx.AutoELMRegressor(effort="fast", random_state=0).fit(*table(5000))
        self.run = partial(model.predict, table(rows)[0])


class AutoRecord:
    """One raw record of 16 numbers and 16 categories."""

    param_names = ("method",)
    params = (("predict", "predict_interval"),)

    def setup(self, method):
        X, y = table(2000)
        numbers = pd.DataFrame(X).add_prefix("x")
        frame = numbers.join(numbers.map(lambda value: f"c{value:.0f}").add_prefix("code_"))
        model = elmx.AutoELMRegressor(effort="fast", random_state=0).fit(frame, y)
        self.run = partial(getattr(model, method), frame[:1].to_dict("records"))
        self.run()

    def time_record(self, method):
        self.run()


@with_time_and_memory
class EncodeTable:
    param_names = ("form",)
    params = (("text array", "mixed frame"),)

    def setup(self, form):
        X, y = table(100_000)
        # One text column of few categories, and one of thousands.
        text = np.char.add("c", np.outer(y, [1, 1000]).astype(int).astype(str))
        frame = pd.DataFrame(np.where(X > 2, np.nan, X)).add_prefix("x")
        frame = frame.assign(few=text[:, 0], many=text[:, 1], day=(1000 * y).astype("M8[D]"))
        cells = text if form == "text array" else frame
        self.run = partial(TableEncoder(random_state=0).fit_transform, cells, y)


@with_time_and_memory
class AutoFitRawTable:
    param_names = ("columns",)
    params = (("categories", "text"),)

    def setup(self, columns):
        X, y = table(30_000)
        cells = np.char.add("c", (40 * X[:, :4]).astype(int).astype(str))
        frame = pd.DataFrame(cells if columns == "categories" else list(map(" ".join, cells)))
        self.run = partial(elmx.AutoELMRegressor(random_state=0).fit, frame, y)


class AutoKernels:
    """One block of proposals, and the search for formulas, on 8,192 rows."""

    def setup(self):
        X, y = table(8192)
        self.numbers = np.ascontiguousarray(X.T, np.float64)
        self.bins = np.float32(self.numbers.argsort().argsort() * 127 / 8191)
        self.gradients = np.float32(y[None])
        self.n_bins = np.full(len(self.bins), 128, np.int32)

    def time_proposals(self):
        search = BlockSearch(self.n_bins, 0 * self.n_bins, SEARCH_SETTINGS, 0)
        rows = self.bins, self.gradients, np.ones_like(self.gradients)
        search.propose(constant_nodes(0), np.empty(0), constant_nodes(0), *rows, 1.0, 5.0, 4, 35)

    def time_formulas(self):
        formulas = np.argwhere(np.ones((4, len(self.numbers), len(self.numbers)))).copy()
        bin_sums(self.numbers, formulas, self.gradients.T.repeat(N_LANES, axis=1))

    def time_meshes(self):
        rng, shape = np.random.default_rng(0), (16, meshes.MOST_CUTS)
        features = rng.integers(len(self.bins), size=shape, dtype=np.int32)
        weights = np.ones((8192, meshes.N_LANES), np.float32)
        for keys in meshes.sides(self.bins, features, 127 * rng.random(shape, np.float32)):
            meshes.ridge_step(np.int32(keys % 1024), 1024, weights, weights[:, None].copy(), 60, 3)


class AutoSmallSolves:
    """A block's ridge steps for 26 classes, and the levels of 100 series."""

    def setup(self):
        self.pulls = np.random.default_rng(0).normal(size=(100, 128))
        self.curvatures = np.ones_like(self.pulls)
        self.grams = np.tile(np.cov(self.pulls[:36]), (2, 26, 1, 1))

    def time_ridge_steps(self):
        steps.ridge_steps(self.grams, np.ones((2, 26, 36)), np.ones(36))

    def time_walks(self):
        walks.random_walks(self.pulls, self.curvatures, 10.0, 0.1)
        walks.forecast_gains(self.pulls, self.curvatures, np.ones(8), 0.1, np.array([1, 5, 20]))
