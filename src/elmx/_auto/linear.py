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


def fit_linear(data: TrainingSet, workers: Workers) -> Fit:
    width = len(data.scalings.rank)
    layer = Layer(
        LinearNodes(width), FeatureMap(np.arange(width, dtype=np.int32), data.scalings.standard)
    )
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
