"""A stand-in for Meta-LSTM: Meta-ELM's bases under an LSTM."""

from __future__ import annotations

from dataclasses import replace
from typing import ClassVar

import numpy as np

from elmx._data.row_source import RowSource, scaled_targets
from elmx._data.scaling import summarise
from elmx._kernels.inputs import Layers
from elmx._layers.lstm import LSTM, train_lstm
from elmx._layers.network import Network
from elmx._typing import Floats, Matrix
from elmx._utils.parallel import even_slices
from elmx._utils.validation import check_count, require_memory
from elmx.estimators._base import parameters
from elmx.estimators._mixins import Regressor
from elmx.estimators._stacked import StackedEstimator

_TRAINING_ROWS = 20_000
_PIECE_VALUES = 1 << 17


@parameters
class MetaLSTMRegressor(Regressor, StackedEstimator):
    """A stand-in for Meta-LSTM: an LSTM reads the outputs of Meta-ELM's bases as a sequence.

    The Meta-QEC-ELM paper compares with this method but does not define it, so the design is
    ours. The LSTM learns the squared error by L-BFGS, on at most 20,000 of the rows. That search
    magnifies rounding, so the same rows in other units give a slightly different model.

    Parameters
    ----------
    n_bases : int, default=5
        The rows are shuffled into this many parts, with one least-squares ELM fitted on each.
    n_hidden : int, default=20
        The number of nodes in each base.
    n_units : int, default=4
        The size of the LSTM's state.
    max_iter : int, default=100
        The most iterations of L-BFGS.
    activation, activation_params, weight_scale, scaling, random_state, n_jobs, verbose
        As in `elmx.MetaQECELMRegressor`.

    Attributes
    ----------
    n_iter_ : int
        The iterations that L-BFGS took.

    References
    ----------
    Hochreiter and Schmidhuber, "Long Short-Term Memory", Neural Computation, 1997.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from elmx.baselines import MetaLSTMRegressor
    >>> X, y = make_friedman1(600, random_state=0)
    >>> MetaLSTMRegressor(random_state=0).fit(X, y).score(X, y) > 0.7
    True
    """

    n_hidden: int = 20
    n_units: int = 4
    max_iter: int = 100

    _saved_as: ClassVar = {"lstm": "_lstm"}

    def _check_params(self) -> None:
        super()._check_params()
        check_count("n_units", self.n_units)
        check_count("max_iter", self.max_iter)
        # L-BFGS keeps about 30 vectors of the weights' size.
        require_memory(120 * int(self.n_units) ** 2, f"An LSTM of {self.n_units:,} units")

    def _sequences(self, X: Matrix) -> Floats:
        return self._network.layer_outputs(X, self.n_jobs).transpose(0, 2, 1)

    def _fit_layers(self, table: RowSource, layers: Layers, rng: np.random.Generator) -> None:
        bases = self._fit_bases(table, layers, rng)
        network = Network.in_target_units(table.rows, layers, np.array([b.coef for b in bases]))
        # The gates bend at values near 1, so the LSTM reads and learns z-scores.
        seen = summarise(table, of_targets=True)
        z = seen.scaling(seen.mean, seen.std)
        self._network = replace(
            network,
            coef=network.coef * z.factor,
            intercept=(network.intercept - z.center) * z.factor,
        )
        rows = replace(table.sample(_TRAINING_ROWS), target_scaling=z)
        lstm, self.n_iter_ = train_lstm(
            LSTM.random(rows.n_outputs, self.n_units, rows.n_outputs, rng),
            self._sequences(rows.pick(rows.X)),
            scaled_targets(rows).T,
            np.ones(len(rows)) if rows.weights is None else rows.pick(rows.weights),
            self.max_iter,
        )
        readout = lstm.readout * seen.std[:, None]
        readout[:, -1] += z.center
        self._lstm = replace(lstm, readout=readout)

    def _outputs(self, X: Matrix) -> Floats:
        outputs = np.empty((X.shape[0], self.n_outputs_))
        per_row = len(self._network.layers) * self.n_outputs_ + len(self._lstm.gates)
        for part in even_slices(len(outputs), _PIECE_VALUES // per_row):
            outputs[part] = self._lstm.outputs(self._sequences(X[part])).T
        return outputs
