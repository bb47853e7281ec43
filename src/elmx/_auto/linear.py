"""The columns themselves as nodes: a generalised linear model with a ridge penalty."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from elmx._auto.losses import SquaredError
from elmx._auto.members import FeatureMap, GlobalMember, Layer
from elmx._auto.newton import NewtonState
from elmx._auto.training_set import Chooser, Fit, Pilot, TrainingSet
from elmx._kernels.auto.inputs import LinearNodes
from elmx._utils.parallel import Workers

_MOST_COLUMNS = 1000
# In multiply-adds, for one Newton step.
_MOST_WORK = 2e8
_ALPHA_STEP = 5.0
_N_ALPHAS = 8


def _view(data: TrainingSet) -> FeatureMap:
    """A column's bins end with the last row's value, and so would a line along it.

    So where the held-out rows lie beyond the training ones, as they do in time, a line that served
    them would fail the rows to come. Such a column has no say, and the trend stands in for it.
    """
    levels, fold = data.scalings.standard, data.fold
    train, held_out = (
        data.X_binned[: len(levels), r] for r in (slice(fold.n_train), fold.held_out)
    )
    beyond = (held_out > train.max(axis=1)[:, None]) | (held_out < train.min(axis=1)[:, None])
    levels = levels * (beyond.mean(axis=1, keepdims=True) <= 0.5)
    if data.trend is not None:
        times = data.X_binned[data.trend]
        line = (np.arange(levels.shape[1]) - times.mean()) / (times.std() + 1e-9)
        levels = np.vstack([levels, line], dtype=np.float32)
    return FeatureMap(np.arange(len(levels), dtype=np.int32), levels)


def fit_linear(data: TrainingSet, workers: Workers) -> Fit:
    view = _view(data)
    width = len(view.columns)
    layer = Layer(LinearNodes(width), view)
    state, inputs = NewtonState(data, workers), layer.inputs(data.X_binned)
    coef, chooser = np.zeros((2, len(data.y), width + 1)), Chooser[GlobalMember](data)
    # From heavy penalties down, each fit is a good start for the next.
    alpha = float(state.hessians[:, : data.fold.n_train].mean()) * min(data.fold.n_train, 2000)
    for step in range(_N_ALPHAS):
        for _ in range(1 if step or isinstance(data.loss, SquaredError) else 2):
            coef = state.resolve(
                layer.nodes, inputs, coef, alpha / _ALPHA_STEP**step, data.signs[:width]
            )
        final = coef[1].T.copy()
        final[0] += data.baselines[1]
        if (
            not chooser.offer(GlobalMember(layer, final), state.held_out(), margin=1e-3)
            and step > 1
        ):
            break
    return Fit((chooser.best,), chooser.held_out)


@dataclass
class Linear:
    folds: list[TrainingSet]

    def fit(self, pilots: list[Pilot], workers: Workers) -> list[Fit] | None:
        width = max(len(data.scalings.rank) for data in self.folds)
        if width > _MOST_COLUMNS or self.folds[0].y.size * width**2 > _MOST_WORK:
            return None
        return workers.share(fit_linear, self.folds)
