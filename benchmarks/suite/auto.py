from functools import partial

import pandas as pd

import elmx
from elmx.preprocessing import TableEncoder

from .common import table, time_and_memory


@time_and_memory
class AutoFit:
    param_names = ("effort", "classes")
    params = (("fast", "balanced"), (0, 2))

    def setup(self, effort, classes):
        model = elmx.AutoELMClassifier if classes else elmx.AutoELMRegressor
        self.run = partial(model(effort=effort, random_state=0).fit, *table(5000, classes=classes))


@time_and_memory
class AutoPredict:
    param_names = ("rows",)
    params = ((1, 100_000),)

    def setup(self, rows):
        model = elmx.AutoELMRegressor(effort="fast", random_state=0).fit(*table(5000))
        self.run = partial(model.predict, table(rows)[0])


@time_and_memory
class EncodeTable:
    def setup(self):
        X, y = table(100_000)
        frame = pd.DataFrame(X).add_prefix("x")
        for name, spread in (("few", 1), ("many", 1000)):
            frame[name] = [f"c{code}" for code in (spread * y).astype(int)]
        self.run = partial(TableEncoder(random_state=0).fit_transform, frame, y)
