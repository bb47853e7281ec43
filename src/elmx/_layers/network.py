"""A fitted model as plain arrays, and prediction from it."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from elmx._data.row_source import row_slices
from elmx._kernels import outputs
from elmx._kernels.inputs import Layers, Rows, Scaling
from elmx._solvers.spectrum import HiddenOverflowError
from elmx._typing import Floats, Matrix
from elmx._utils.parallel import Workers
from elmx._utils.validation import require_memory

# Up to this many rows, starting threads would cost more than the work.
_FEW_ROWS = 256


@dataclass(frozen=True)
class Network:
    """Hidden layers with their output weights, of shape (layers, nodes, outputs).

    The output is `intercept` plus the sum over the layers or, with `vote`, the share of the
    layers whose largest output is each one. `bounds` holds each output's lowest and highest value.
    """

    scaling: Scaling
    layers: Layers
    coef: Floats
    intercept: Floats
    vote: bool = False
    bounds: Floats | None = None

    @classmethod
    def in_target_units(
        cls, rows: Rows, layers: Layers, coef: Floats, intercept: Floats | None = None
    ) -> Network:
        """The network whose weights were fitted to the scaled targets of `rows`."""
        assert rows.scaling is not None
        intercept = np.zeros(coef.shape[2]) if intercept is None else intercept
        if rows.target_scaling is not None:
            coef, intercept = outputs.unscaled(coef, intercept, rows.target_scaling)
        return cls(rows.scaling, layers, np.ascontiguousarray(coef), intercept)

    @classmethod
    def of_members(cls, rows: Rows, layers: Layers, coef: Floats, vote: bool) -> Network:
        """The vote or the mean of layers that were each fitted alone."""
        return replace(
            cls.in_target_units(rows, layers, coef / (1 if vote else len(layers))), vote=vote
        )

    def _totals(self, X: Matrix, n_jobs: int | None, count: int) -> Floats:
        """Each layer's outputs or votes, or with a `count` of 1, their sum."""
        rows, totals = Rows(X, self.scaling), np.zeros((count, X.shape[0], self.coef.shape[2]))
        if len(rows) <= _FEW_ROWS:
            finite = outputs.add_outputs(rows, self.layers, self.coef, totals, self.vote)
        else:
            with Workers(n_jobs) as workers:
                finite = add_outputs(rows, self.layers, self.coef, totals, workers, self.vote)
        if not finite:
            raise HiddenOverflowError
        return totals

    def layer_outputs(self, X: Matrix, n_jobs: int | None) -> Floats:
        """What each layer gives alone, with the intercept: (layers, rows, outputs)."""
        return self._totals(X, n_jobs, len(self.layers)) + self.intercept

    def outputs(self, X: Matrix, n_jobs: int | None) -> Floats:
        totals = self._totals(X, n_jobs, 1)
        if self.vote:
            totals /= len(self.layers)
        else:
            totals += self.intercept
        if self.bounds is not None:
            np.clip(totals, self.bounds[0], self.bounds[1], out=totals)
        return totals[0]

    def hidden_matrix(self, X: Matrix, n_jobs: int | None) -> Floats:
        return hidden_matrix(Rows(X, self.scaling), self.layers, n_jobs)


@dataclass(frozen=True)
class SoftCutoff:
    """Turns least-squares outputs for one-hot targets, which can leave [0, 1], into probabilities.

    At this sharpness they follow max(output, 0) to within 0.035, and never reach 0.
    """

    sharpness: float = 20.0

    def __call__(self, outputs: Floats) -> Floats:
        lifted = outputs - np.minimum(outputs.max(axis=1, keepdims=True), 0)
        positive = np.logaddexp(0, self.sharpness * lifted)
        return positive / positive.sum(axis=1, keepdims=True)


def hidden_matrix(rows: Rows, layers: Layers, n_jobs: int | None) -> Floats:
    """The nodes of all the layers, side by side."""
    width = len(layers) * layers.width
    require_memory(len(rows) * width, f"A matrix of {len(rows):,} rows and {width:,} nodes")
    hidden = np.empty((len(rows), width))
    with Workers(n_jobs) as workers:
        workers.run(
            lambda part: outputs.hidden_matrix(rows[part], layers, hidden[part]),
            row_slices(rows, width, 0),
        )
    return hidden


def add_outputs(
    rows: Rows,
    layers: Layers,
    coef: Floats,
    totals_out: Floats,
    workers: Workers,
    vote: bool = False,
) -> bool:
    """The kernel of that name, shared among the workers."""
    return all(
        workers.run(
            lambda part: outputs.add_outputs(rows[part], layers, coef, totals_out[:, part], vote),
            row_slices(rows, len(layers) * layers.width, coef.shape[2]),
        )
    )
