from functools import partial

import numpy as np

import elmx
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


@with_time_and_memory
class EncodeTable:
    def setup(self):
        y = table(100_000)[1]
        # One text column of few categories, and one of thousands.
        text = np.char.add("c", np.outer(y, [1, 1000]).astype(int).astype(str))
        self.run = partial(TableEncoder(random_state=0).fit_transform, text, y)
