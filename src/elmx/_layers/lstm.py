"""A small LSTM that reads a sequence for each row, and answers after the last step.

Sequences have shape (steps, inputs, rows), so that every operation runs along the rows.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from elmx._typing import Floats


@dataclass(frozen=True)
class LSTM:
    """`gates` has shape (4 · units, inputs + units + 1), and `readout` (outputs, units + 1).

    The gates are input, forget and output, then the cell's candidate. Biases are the last column.
    """

    gates: Floats
    readout: Floats

    @classmethod
    def random(cls, n_inputs: int, n_units: int, n_outputs: int, rng: np.random.Generator) -> LSTM:
        gates = rng.uniform(-1, 1, (4 * n_units, n_inputs + n_units + 1)) / (2 * n_units**0.5)
        # An open forget gate lets the first steps reach the answer from the start.
        gates[n_units : 2 * n_units, -1] += 2
        return cls(gates, np.zeros((n_outputs, n_units + 1)))

    def _steps(self, sequences: Floats) -> Iterator[tuple[Floats, Floats, Floats, Floats, Floats]]:
        """Each step's input to the gates, gates, earlier cell, squashed cell and new state."""
        n_units, ones = len(self.gates) // 4, np.ones((1, sequences.shape[2]))
        cell = state = np.zeros((n_units, sequences.shape[2]))
        # sigmoid(z) = (1 + tanh(z / 2)) / 2, so one vectorised tanh serves all four gates.
        halved = self.gates * np.repeat([0.5, 0.5, 0.5, 1], n_units)[:, None]
        for values in sequences:
            joined = np.concatenate([values, state, ones])
            gates = np.tanh(halved @ joined).reshape(4, n_units, -1)
            gates[:3] += 1
            gates[:3] /= 2
            earlier, cell = cell, gates[1] * cell + gates[0] * gates[3]
            squashed = np.tanh(cell)
            state = gates[2] * squashed
            yield joined, gates, earlier, squashed, state

    def _read_out(self, state: Floats) -> Floats:
        return np.einsum("ku,ur->kr", self.readout[:, :-1], state) + self.readout[:, -1:]

    def outputs(self, sequences: Floats) -> Floats:
        """Of shape (outputs, rows)."""
        for step in self._steps(sequences):
            state = step[-1]
        return self._read_out(state)

    def loss_and_gradient(
        self, sequences: Floats, targets: Floats, weights: Floats
    ) -> tuple[float, Floats]:
        """Half the weighted sum of squared errors, and its gradient in the order of `flat`."""
        steps = list(self._steps(sequences))
        state = steps[-1][-1]
        residuals = self._read_out(state) - targets
        d_outputs = residuals * weights
        d_readout = np.column_stack([d_outputs @ state.T, d_outputs.sum(axis=1)])
        d_state, d_cell = self.readout[:, :-1].T @ d_outputs, np.zeros_like(state)
        d_gates, recurrent = np.zeros_like(self.gates), self.gates[:, sequences.shape[1] : -1]
        for joined, gates, earlier, squashed, _ in reversed(steps):
            d_cell += d_state * gates[2] * (1 - squashed**2)
            d_sums = np.array([d_cell * gates[3], d_cell * earlier, d_state * squashed, d_cell])
            d_sums[:3] *= gates[:3] * (1 - gates[:3])
            d_sums[3] *= gates[0] * (1 - gates[3] ** 2)
            d_sums = d_sums.reshape(len(d_gates), -1)
            d_gates += d_sums @ joined.T
            d_state = recurrent.T @ d_sums
            d_cell *= gates[1]
        return float(np.vdot(d_outputs, residuals)) / 2, LSTM(d_gates, d_readout).flat()

    def flat(self) -> Floats:
        return np.append(self.gates, self.readout)

    def with_values(self, flat: Floats) -> LSTM:
        gates, readout = np.split(flat, [self.gates.size])
        return LSTM(gates.reshape(self.gates.shape), readout.reshape(self.readout.shape))


# The steps of this many rows stay in cache between the forward and the backward pass.
_BLOCK_ROWS = 512


def train_lstm(
    start: LSTM, sequences: Floats, targets: Floats, weights: Floats, max_iter: int
) -> tuple[LSTM, int]:
    """Minimise the weighted mean squared error by L-BFGS. Also returns the iterations taken."""
    count = -(-len(weights) // _BLOCK_ROWS)
    pieces = (np.array_split(a, count, -1) for a in (sequences, targets, weights / weights.sum()))
    blocks = list(zip(*pieces, strict=True))

    def objective(flat: Floats) -> tuple[float, Floats]:
        lstm = start.with_values(flat)
        losses, gradients = zip(*(lstm.loss_and_gradient(*block) for block in blocks), strict=True)
        return sum(losses), np.sum(gradients, axis=0)

    found = minimize(
        objective, start.flat(), jac=True, method="L-BFGS-B", options={"maxiter": max_iter}
    )
    return start.with_values(found.x), int(found.nit)
