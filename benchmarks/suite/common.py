import numpy as np


def table(n, d=16, classes=0):
    """A smooth target on random rows, so that the suite needs no data files."""
    X = np.random.default_rng(0).standard_normal((n, d))
    y = np.sin(X[:, 0]) + X[:, 1] * X[:, 2]
    return X, np.argsort(np.argsort(y)) * classes // n if classes else y


def with_time_and_memory(cls):
    """Give a class the two asv benchmarks of the `run` that its `setup` leaves."""

    def time_run(self, *params):
        self.run()

    def peakmem_run(self, *params):
        self.run()

    cls.time_run, cls.peakmem_run, cls.timeout = time_run, peakmem_run, 300
    return cls
