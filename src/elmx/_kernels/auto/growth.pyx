"""The searches that grow a layer of ramp nodes."""

import numpy as np

from libc.math cimport sqrt
from libc.string cimport memcpy, memset
from scipy.linalg.cython_blas cimport dgemv

from elmx._kernels.auto.nodes cimport Walk, aligned
from elmx._kernels.simd cimport ELMX_BINS, ELMX_PARENTS, blas_int, elmx_cell, elmx_ramps

N_PARENTS = ELMX_PARENTS
N_BINS = ELMX_BINS

cdef enum:
    TILE_ROWS = 256
    # So many rows' terms stay in the level 2 cache while each column reads them.
    TERM_ROWS = 2048
    CELL = 2 * ELMX_PARENTS


def best_ramps(parents, const float[:, :] inputs not None, const int[::1] n_bins not None,
               const float[::1] gradients not None, const float[::1] hessians not None,
               const int[::1] columns not None, const double[:, ::1] spans not None, float alpha,
               float margin, const int[::1] column_signs not None):
    """For each parent node p and column, the rising ramp φ that best divides p.

    Its gain is twice the fall in the loss from a ridge Newton step on p·φ and p·(1 − φ), less that
    from a step on p. There must be `N_PARENTS` parents, and inputs are rounded to their bins. A
    ramp is tried over each of `spans`: a start and an end, as shares of the bins. So is every
    single-bin step, whose gain is `margin` less. Where a column's sign is 1 or −1, the step must
    rise or fall with it.

    Returns the gains, slopes and offsets, each of shape (columns, parents).
    """
    cdef Walk walk = Walk(parents, inputs, TILE_ROWS, ELMX_PARENTS)
    cdef Py_ssize_t c, p, held = 0, n = inputs.shape[1], n_columns = columns.shape[0]
    cdef bint fits = (
        walk.m == ELMX_PARENTS and n_columns > 0 < n
        and n == gradients.shape[0] == hessians.shape[0]
        and inputs.shape[0] == n_bins.shape[0] == column_signs.shape[0]
        and spans.shape[0] > 0 and spans.shape[1] == 2
    )
    for c in range(n_columns):
        fits = fits and 0 <= columns[c] < inputs.shape[0] and 0 < n_bins[columns[c]] <= ELMX_BINS
    if not fits:
        raise ValueError("The arrays do not match each other.")
    cdef float[::1] term_values = aligned(min(n, TERM_ROWS) * CELL)
    cdef float[::1] histogram_values = aligned((n_columns + 3) * ELMX_BINS * CELL)
    cdef elmx_cell *terms = <elmx_cell *>&term_values[0]
    cdef elmx_cell *histograms = <elmx_cell *>&histogram_values[0]
    result = np.zeros((3, n_columns, ELMX_PARENTS), np.float32)
    cdef float[:, :, ::1] found = result
    cdef const float *lines[4]
    cdef elmx_ramps best
    cdef int column
    with nogil:
        for c in range(n_columns + 3):
            column = columns[min(c, n_columns - 1)]
            memset(histograms + c * ELMX_BINS, 0, n_bins[column] * sizeof(elmx_cell))
        while walk.advance():
            walk.fill(0, ELMX_PARENTS)
            walk.kernels.parent_terms(walk.values, walk.count, walk.ld, &gradients[walk.start],
                                      &hessians[walk.start], terms + held)
            held += walk.count
            if held < TERM_ROWS and walk.start + walk.count < n:
                continue
            for c in range(0, n_columns, 4):
                for p in range(4):
                    column = columns[min(c + p, n_columns - 1)]
                    lines[p] = &inputs[column, walk.start + walk.count - held]
                walk.kernels.histograms(terms, held, lines, histograms + c * ELMX_BINS)
            held = 0
        for c in range(n_columns):
            column = columns[c]
            if n_bins[column] < 2:
                continue
            walk.kernels.scan(histograms + c * ELMX_BINS, n_bins[column], &spans[0, 0],
                              spans.shape[0], column_signs[column], alpha, margin, &best)
            for p in range(ELMX_PARENTS):
                found[0, c, p], found[1, c, p] = best.gain[p], best.slope[p]
                found[2, c, p] = best.offset[p]
    return result


def forward_select(const double[:, ::1] gram, correlations, Py_ssize_t n_wanted):
    """Choose candidates one by one, each reducing the residual most given those before it.

    `gram` is their symmetric Gram matrix, ridge included, and `correlations` their products
    with the residual, of shape (outputs, candidates). Returns fewer if the rest add nothing.
    """
    cdef double[:, ::1] left = np.array(correlations, np.float64, order="C")
    cdef blas_int m = gram.shape[0], step = 0, stride = 1
    if not m == gram.shape[1] == left.shape[1]:
        raise ValueError("The correlations do not match the Gram matrix.")
    n_wanted = min(n_wanted, m)
    chosen = np.empty(n_wanted, np.intp)
    cdef Py_ssize_t[::1] picks = chosen
    cdef double[:, ::1] factor = np.empty((n_wanted, m))
    cdef double[::1] norms = np.diagonal(gram).copy(), energy = np.empty(m)
    cdef double best, scale, along, one = 1, minus_one = -1
    cdef Py_ssize_t i, j, pick
    with nogil:
        while step < n_wanted:
            energy[:] = 0
            for j in range(left.shape[0]):
                for i in range(m):
                    energy[i] += left[j, i] * left[j, i]
            pick, best = -1, 0
            for i in range(m):
                if norms[i] > 0 and energy[i] > best * norms[i]:
                    pick, best = i, energy[i] / norms[i] * (1 + 1e-4)
            if pick < 0:
                break
            # One more row of a pivoted Cholesky factor.
            memcpy(&factor[step, 0], &gram[pick, 0], m * sizeof(double))
            dgemv("N", &m, &step, &minus_one, &factor[0, 0], &m, &factor[0, pick], &m, &one,
                  &factor[step, 0], &stride)
            scale = 1 / sqrt(norms[pick])
            for i in range(m):
                factor[step, i] *= scale
                norms[i] -= factor[step, i] * factor[step, i]
            for j in range(left.shape[0]):
                along = left[j, pick] * scale
                for i in range(m):
                    left[j, i] -= along * factor[step, i]
            norms[pick], picks[step] = 0, pick
            step += 1
    return chosen[:step]
