"""Passes over the rows for box nodes. A mesh of cuts divides the space into boxes."""

import numpy as np

from libc.stdint cimport int64_t

cdef enum:
    # Half of the cuts fill a 32-bit word, of which a vector holds as many as it does inputs.
    HALF = 24
    CUTS = 2 * HALF
    RUN = 256
    LANES = 4

MOST_CUTS, N_LANES = CUTS, LANES


cdef void read_sides(const float[:, :] inputs, Py_ssize_t start, int count, const int *features,
                     const float *thresholds, int *words_out) noexcept nogil:
    cdef const float *line
    cdef float threshold
    cdef int k, r, bit
    for r in range(count):
        words_out[r] = 0
    for k in range(HALF):
        if features[k] >= 0:
            line, threshold, bit = &inputs[features[k], start], thresholds[k], 1 << (HALF - 1 - k)
            for r in range(count):
                words_out[r] |= bit & -<int>(line[r] > threshold)


def sides(const float[:, :] inputs not None, const int[:, ::1] features not None,
          const float[:, ::1] thresholds not None):
    """Keys of shape (meshes, rows), for cuts of shape (meshes, `MOST_CUTS`).

    A key is the mesh's number, and then a bit for each cut in turn. That is 1 where the input
    `features` exceeds `thresholds`. A cut whose feature is −1 gives 0.
    """
    cdef Py_ssize_t mesh, run, start, m = features.shape[0], n = inputs.shape[1]
    cdef int r, count
    if not (features.shape[1] == thresholds.shape[1] == CUTS and m == thresholds.shape[0] < 2**15
            and (n < 2 or inputs.strides[1] == 4)
            and (np.asarray(features) < inputs.shape[0]).all()):
        raise ValueError("The cuts do not match the inputs.")
    result = np.empty((m, n), np.int64)
    cdef int64_t[:, ::1] keys = result
    cdef int[RUN] high, low
    with nogil:
        for run in range((n + RUN - 1) // RUN):
            start = run * RUN
            count = min(RUN, n - start)
            for mesh in range(m):
                read_sides(inputs, start, count, &features[mesh, 0], &thresholds[mesh, 0], high)
                read_sides(inputs, start, count, &features[mesh, HALF], &thresholds[mesh, HALF],
                           low)
                for r in range(count):
                    keys[mesh, start + r] = (<int64_t>mesh << HALF | high[r]) << HALF | low[r]
    return result


cdef inline void add_products(const float *a, const float *b, float *totals) noexcept nogil:
    """By way of a copy, so that the compiler can add all the lanes at once."""
    cdef float sums[LANES]
    cdef int lane
    for lane in range(LANES):
        sums[lane] = totals[lane] + a[lane] * b[lane]
    for lane in range(LANES):
        totals[lane] = sums[lane]


def ridge_step(const int[::1] nodes not None, Py_ssize_t n_nodes,
               const float[:, ::1] weights not None, float[:, :, ::1] residuals_out not None,
               float alpha, int fewest_rows):
    """Fit one mesh's boxes to the residuals of `N_LANES` fits, and take that from the residuals.

    `nodes` has each row's box, or −1. `weights` has shape (rows, lanes), and the residuals (rows,
    outputs, lanes). No row is in two boxes, so a box's weight is its Σ weight · residual over its
    Σ weight + alpha. It is 0 in a lane where under `fewest_rows` of its rows have any weight.

    Returns the boxes' weights, of shape (nodes, outputs, lanes).
    """
    cdef Py_ssize_t r, j, node, n = nodes.shape[0], k = residuals_out.shape[1]
    cdef int lane
    listed = np.asarray(nodes)
    if not (n == weights.shape[0] == residuals_out.shape[0] and alpha > 0
            and weights.shape[1] == residuals_out.shape[2] == LANES
            and listed.min(initial=-1) == -1 and listed.max(initial=-1) < n_nodes):
        raise ValueError("The arrays do not match each other.")
    # The rows of no box come first. After the outputs come the rows' weight and their count.
    result = np.zeros((n_nodes + 1, k + 2, LANES), np.float32)
    cdef float[:, :, ::1] sums = result
    cdef float[LANES] ones, minus_ones, counts
    with nogil:
        for lane in range(LANES):
            ones[lane], minus_ones[lane] = 1, -1
        for r in range(n):
            node = nodes[r] + 1
            for lane in range(LANES):
                counts[lane] = weights[r, lane] > 0
            for j in range(k):
                add_products(&weights[r, 0], &residuals_out[r, j, 0], &sums[node, j, 0])
            add_products(&weights[r, 0], ones, &sums[node, k, 0])
            add_products(counts, ones, &sums[node, k + 1, 0])
        for node in range(n_nodes + 1):
            for j in range(k):
                for lane in range(LANES):
                    if node and sums[node, k + 1, lane] >= fewest_rows:
                        sums[node, j, lane] /= sums[node, k, lane] + alpha
                    else:
                        sums[node, j, lane] = 0
        for r in range(n):
            for j in range(k):
                add_products(&sums[nodes[r] + 1, j, 0], minus_ones, &residuals_out[r, j, 0])
    return result[1:, :k]
