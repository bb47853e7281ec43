"""The λ projection iteration, which puts a least-squares solution on the unit sphere."""

import numpy as np

from libc.math cimport fabs, hypot, isnan, pow, sqrt

# After this many projection steps only bisection is used, so the loop always ends.
cdef int PROJECTION_STEPS = 100
# Smaller projections would make the shift subnormal, where it has too few digits.
cdef double NEGLIGIBLE = 1e-290


def solve(const double[::1] gaps, const double[::1] projections, double acceleration,
          double tol, double start):
    """Find the shift μ ≥ 0 at which β = projections / (gaps + μ) has norm 1.

    `gaps` are the eigenvalues less the smallest, ascending. `start` is a first μ, or NaN for
    the lower end of the bracket. Returns β, μ and the number of steps. In the hard case no
    such μ exists: then μ is 0, and β is short and has no part along a zero gap.
    """
    cdef Py_ssize_t i, n = gaps.shape[0], first = -1
    if projections.shape[0] != n:
        raise ValueError("There must be one projection per eigenvalue.")
    result = np.zeros(n)
    cdef double[::1] beta = result
    cdef double low = 0, high = 0, shift = 0, unit, ratio, rho
    cdef double beta_beta, beta_rho, rho_rho, norm, delta, step
    cdef int steps = 0
    with nogil:
        for i in range(n):
            if fabs(projections[i]) > NEGLIGIBLE:
                first = i if first < 0 else first
                low = max(low, fabs(projections[i]) - gaps[i])
                high = hypot(high, projections[i])
        shift = low if isnan(start) else min(max(start, low), high)
        while first >= 0:
            # ρ is kept in units that make it no larger than β, so nothing overflows.
            unit = gaps[first] + shift
            beta_beta, beta_rho, rho_rho = 0, 0, 0
            for i in range(first, n):
                if fabs(projections[i]) > NEGLIGIBLE:
                    ratio = unit / (gaps[i] + shift)
                    beta[i] = projections[i] / (gaps[i] + shift)
                    rho = beta[i] * ratio
                    beta_beta += beta[i] * beta[i]
                    beta_rho += beta[i] * rho
                    rho_rho += rho * rho
            norm = sqrt(beta_beta)
            if fabs(norm - 1) <= tol or (norm < 1 and shift == 0):
                break
            if norm > 1:
                low = shift
            else:
                high = shift

            # Δ and the first branch are rearranged so that they do not cancel near the root.
            delta = beta_beta * rho_rho * (beta_beta - 1) + beta_rho * beta_rho
            if delta >= 0:
                step = beta_beta * (beta_beta - 1) / (sqrt(delta) + beta_rho)
            else:
                step = -beta_rho / (
                    rho_rho
                    + pow(norm, acceleration - 2) * (beta_beta * rho_rho - beta_rho * beta_rho)
                )
            step = shift + step * unit
            if steps >= PROJECTION_STEPS or step == shift or not low < step <= high:
                step = sqrt(low) * sqrt(high) if low > 0 else high / 2
                if low == 0 and norm < 1:
                    step = 0  # Settles at once whether this is the hard case.
                elif not low < step < high:
                    break
            shift = step
            steps += 1
    return result, shift, steps
