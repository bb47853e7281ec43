"""FAF as a piecewise polynomial, which AVX-512 evaluates in float32 far faster than its formula.

With c = 0, FAF is odd. Each octave of |r| + 1 is cut into eight pieces, so the leading bits of
that number say which piece holds r. Beyond the last piece, FAF counts as zero.
"""

from __future__ import annotations

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from elmx._kernels.inputs import Activation
from elmx._typing import Floats

# These three are also in `c/activations.h`.
_OCTAVES, _PIECES_PER_OCTAVE, _DEGREE = 4, 8, 5
# About the rounding error of the formula in float32.
_TOLERANCE = 2e-7


def _faf(r: Floats, activation: Activation) -> Floats:
    membership = np.exp(-0.5 * (r / activation.sigma) ** 2)
    argument = (activation.s0 + activation.a * (1 - membership)) * r
    return argument / np.cosh(argument)


@lru_cache(maxsize=16)
@np.errstate(all="ignore")
def faf_pieces(activation: Activation) -> NDArray[np.float32] | None:
    """Coefficients in the distance from each piece's start, of shape (degree + 1, pieces).

    None if FAF with these settings is not odd, bends too sharply or vanishes too late.
    """
    lengths = np.repeat(2.0 ** np.arange(_OCTAVES), _PIECES_PER_OCTAVE) / _PIECES_PER_OCTAVE
    starts = np.cumsum(lengths) - lengths
    powers = np.arange(_DEGREE + 1)
    # Chebyshev points that include both ends, so that the pieces join and FAF(0) stays 0.
    points = (1 - np.cos(np.pi * powers / _DEGREE))[:, None] / 2
    values = _faf(starts + points * lengths, activation)
    coefficients = np.linalg.solve(points**powers, values)

    between = np.linspace(0, 1, 16)[:, None]
    error = between**powers @ coefficients - _faf(starts + between * lengths, activation)
    tail = _faf(lengths.sum() * np.geomspace(1, 1e3, 64), activation)
    if activation.c != 0 or not np.abs(np.append(error, tail)).max() <= _TOLERANCE:
        return None
    return (coefficients / lengths ** powers[:, None]).astype(np.float32)
