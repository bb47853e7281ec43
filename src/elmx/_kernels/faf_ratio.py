"""FAF as a ratio of two polynomials, which float32 evaluates far sooner than two exponentials.

With c = 0, FAF is odd, and so is r·P(r²) / Q(r²). Beyond |r| = `_END`, FAF counts as zero.
"""

from __future__ import annotations

from functools import lru_cache

import numpy as np
from numpy.polynomial.polynomial import polyval, polyvander
from numpy.typing import NDArray

from elmx._kernels.inputs import Activation
from elmx._typing import Floats

# These three are also in `c/activations.h`.
_P_TERMS, _Q_TERMS, _END = 6, 10, 14
# About the rounding error of the formula in float32.
_TOLERANCE = 2e-7
_ROUNDS = 12


def _faf(r: Floats, activation: Activation) -> Floats:
    membership = np.exp(-0.5 * (r / activation.sigma) ** 2)
    argument = (activation.s0 + activation.a * (1 - membership)) * r
    return argument / np.cosh(argument)


def _fitted_ratio(r: Floats, values: Floats) -> tuple[Floats, Floats]:
    """P and Q, with Q(0) = 1, by Sanathanan and Koerner's iteration.

    The error r·P − values·Q is linear in the coefficients. Divided by the last round's Q, it
    approaches the ratio's own. Lawson's weights then even that out along r.
    """
    powers = polyvander(r**2, _Q_TERMS - 1)
    terms = np.hstack([r[:, None] * powers[:, :_P_TERMS], -values[:, None] * powers[:, 1:]])
    denominators, emphasis = np.cosh(r), np.ones(len(r))
    for round_number in range(_ROUNDS):
        weights = np.sqrt(emphasis) / denominators
        weighted = weights[:, None] * terms
        lengths = np.linalg.norm(weighted, axis=0)
        solution = np.linalg.lstsq(weighted / lengths, weights * values, rcond=1e-15)[0] / lengths
        p, q = solution[:_P_TERMS], np.append(1, solution[_P_TERMS:])
        denominators = powers @ q
        if round_number >= _ROUNDS // 2:
            errors = np.abs((terms @ solution - values) / denominators)
            emphasis *= 0.5 + errors / errors.max()
    return p, q


@lru_cache(maxsize=16)
@np.errstate(all="ignore")
def faf_ratio(activation: Activation) -> NDArray[np.float32] | None:
    """The coefficients of P and then of Q, each from its constant up.

    None if FAF with these settings is not odd, bends too sharply or vanishes too late.
    """
    # FAF bends most near 0, so the points are closest there.
    r = _END * np.linspace(0, 1, 2001)[1:] ** 1.5
    values, tail = _faf(r, activation), _faf(_END * np.geomspace(1, 1e3, 64), activation)
    is_bump = np.abs(tail).max() <= _TOLERANCE and np.abs(values[::10]).max() > 0.5
    if activation.c != 0 or not is_bump or not np.isfinite(values).all():
        return None
    p, q = _fitted_ratio(r[::10], values[::10])
    denominators, term_sizes = polyval(r**2, q), polyval(r**2, np.abs(q))
    errors = r * polyval(r**2, p) / denominators - values
    # In float32, the terms of Q must neither cancel nor overflow.
    is_safe = (term_sizes <= np.minimum(2 * denominators, 1e30)).all()
    if not (is_safe and np.abs(errors).max() <= _TOLERANCE):
        return None
    return np.append(p, q).astype(np.float32)
