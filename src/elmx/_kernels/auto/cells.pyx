"""Passes over the rows for category nodes. A cell is a category, or a combination of a few."""

import numpy as np

from libc.stdint cimport uint64_t
from libc.string cimport memset

from elmx._kernels.auto.nodes cimport aligned

cdef enum:
    LANES = 16
    DEPTH = 3

N_LANES, MOST_CROSSED = LANES, DEPTH
cdef uint64_t MIXER = 0x9E3779B97F4A7C15


cdef bint are_cells(const int[::1] cells, Py_ssize_t n_cells) noexcept nogil:
    cdef Py_ssize_t r
    cdef bint is_outside = False
    for r in range(cells.shape[0]):
        is_outside |= (cells[r] < 0) | (cells[r] >= n_cells)
    return not is_outside


def cell_sums(const int[::1] cells not None, Py_ssize_t n_cells, const float[::1] factors not None,
              const float[:, :] values not None):
    """The sums of ``factors * values`` in each cell, of shape (lines of values, cells)."""
    cdef Py_ssize_t j, r, n = cells.shape[0]
    if not (n == factors.shape[0] == values.shape[1] and are_cells(cells, n_cells)):
        raise ValueError("The cells do not match the values.")
    result = np.zeros((values.shape[0], n_cells))
    cdef double[:, ::1] sums = result
    with nogil:
        for j in range(values.shape[0]):
            for r in range(n):
                sums[j, cells[r]] += factors[r] * values[j, r]
    return result


def add_cells(const int[::1] cells not None, const float[::1] factors not None,
              const float[:, ::1] weights not None, float[:, ::1] totals_out not None):
    """Add ``factors * weights[:, cells]`` to `totals_out`, of shape (lines of weights, rows)."""
    cdef Py_ssize_t j, r, n = cells.shape[0]
    if not (n == factors.shape[0] == totals_out.shape[1] and weights.shape[0] == totals_out.shape[0]
            and are_cells(cells, weights.shape[1])):
        raise ValueError("The cells do not match the values.")
    with nogil:
        for j in range(weights.shape[0]):
            for r in range(n):
                totals_out[j, r] += factors[r] * weights[j, cells[r]]


cdef inline void forecast(const float *terms, const float *priors, float *cell, float *sums,
                          int lanes) noexcept nogil:
    """`terms` and `cell` hold gradients and then Hessians, and `sums` three lines of lanes."""
    cdef int p
    cdef float mean, product
    for p in range(lanes):
        mean = cell[p] / (cell[lanes + p] + priors[p])
        product = mean * terms[p]
        sums[p] += product
        sums[lanes + p] += product * product
        sums[2 * lanes + p] += mean * mean * terms[lanes + p]
    for p in range(2 * lanes):
        cell[p] += terms[p]


cdef inline Py_ssize_t cell_of(const float **lines, const int *sizes, int depth,
                               Py_ssize_t r) noexcept nogil:
    """−1 unless each of the row's inputs is a whole number below its size."""
    cdef Py_ssize_t cell = 0
    cdef float x
    cdef int j
    for j in range(depth):
        x = lines[j][r]
        if not 0 <= x < sizes[j] or x != <int>x:
            return -1
        cell = cell * sizes[j] + <int>x
    return cell


def forecast_sums(const float[:, :] inputs not None, const int[::1] sizes not None,
                  const int[:, ::1] crosses not None, const float[:, :, ::1] terms not None,
                  const float[::1] priors not None):
    """How well each row's gradient g is forecast by the rows before it in its cell.

    Each of `crosses` is up to `MOST_CROSSED` lines of `inputs`, filled out with −1. A row is in no
    cell unless its inputs are whole numbers below their `sizes`. `terms` has shape (rows, 2,
    lanes): the gradients and the Hessians h of 1 or `N_LANES` nodes. The forecast m is the earlier
    rows' Σg over their Σh plus the lane's prior. Cells that outnumber the rows may share a slot.

    Returns Σgm, Σ(gm)² and Σhm², each of shape (crosses, lanes). Without an effect, the first is a
    martingale, and the second estimates its variance.
    """
    cdef Py_ssize_t c, r, slot, n_slots, n = inputs.shape[1], m = crosses.shape[0]
    cdef int p, depth, bits = 4, lanes = priors.shape[0]
    listed = np.asarray(crosses)
    if not (sizes.shape[0] == inputs.shape[0] and crosses.shape[1] == DEPTH and lanes in (1, LANES)
            and n > 0 and (terms.shape[0], terms.shape[1], terms.shape[2]) == (n, 2, lanes)
            and (n == 1 or inputs.strides[1] == 4) and (listed < sizes.shape[0]).all()
            and (np.where(listed < 0, 1.0, np.asarray(sizes)[listed]).prod(axis=1) < 2**62).all()):
        raise ValueError("The arrays do not match each other.")
    while (<Py_ssize_t>1 << bits) < 2 * n:
        bits += 1
    cdef float[::1] cells = aligned((<Py_ssize_t>2 << bits) * lanes)
    cdef float[3 * LANES] sums
    cdef float[LANES] own_priors
    cdef const float *lines[DEPTH]
    cdef int[DEPTH] own_sizes
    cdef bint is_hashed
    result = np.empty((3, m, lanes))
    cdef double[:, :, ::1] found = result
    with nogil:
        for p in range(lanes):
            own_priors[p] = priors[p]
        for c in range(m):
            depth, n_slots = 0, 1
            while depth < DEPTH and crosses[c, depth] >= 0:
                lines[depth] = &inputs[crosses[c, depth], 0]
                own_sizes[depth] = max(sizes[crosses[c, depth]], 0)
                n_slots *= own_sizes[depth]
                depth += 1
            is_hashed = n_slots > <Py_ssize_t>1 << bits
            n_slots = min(n_slots, <Py_ssize_t>1 << bits)
            memset(&cells[0], 0, 2 * lanes * n_slots * sizeof(float))
            memset(sums, 0, sizeof(sums))
            for r in range(n):
                slot = cell_of(lines, own_sizes, depth, r)
                if slot < 0:
                    continue
                if is_hashed:
                    slot = <uint64_t>slot * MIXER >> (64 - bits)
                # With a constant count, the compiler unrolls and vectorises each.
                if lanes == 1:
                    forecast(&terms[r, 0, 0], own_priors, &cells[2 * slot], sums, 1)
                else:
                    forecast(&terms[r, 0, 0], own_priors, &cells[2 * LANES * slot], sums, LANES)
            for p in range(3 * lanes):
                found[p // lanes, c, p % lanes] = sums[p]
    return result
