"""The outputs of ramps and radial nodes for too few rows to fill a vector."""

import numpy as np

from libc.stdlib cimport free, malloc
from libc.string cimport memcpy

from elmx._kernels.auto.nodes import KINDS

from elmx._kernels.simd cimport ELMX_NODE_ROWS, active_kernels, elmx_kernels

# The radial kernel takes this many centres in one pass.
cdef enum:
    PASS = 4


cdef bint fill_ramps(nodes, const float *rows, int n, int depth, float *values,
                     Py_ssize_t ld) except -1:
    cdef const int[:, ::1] which = nodes.lines[0]
    cdef const float[:, ::1] slopes = nodes.lines[1], offsets = nodes.lines[2]
    cdef elmx_kernels kernels = active_kernels(True)
    cdef Py_ssize_t r
    cdef bint fits = nodes.inputs.shape == nodes.slopes.shape == nodes.offsets.shape
    with nogil:
        for r in range(n):
            fits = fits and kernels.row_ramps(&which[0, 0], &slopes[0, 0], &offsets[0, 0],
                                              which.shape[1], which.shape[0], rows + r * depth,
                                              depth, values + r * ld)
    return fits


cdef bint fill_radial(nodes, const float *rows, int n, int depth, float *values,
                      Py_ssize_t ld) except -1:
    """A distance is symmetric, so the rows stand in for centres, and the centres for rows."""
    cdef const float[:, :, ::1] tiles = nodes.tiles
    cdef elmx_kernels kernels = active_kernels(True)
    cdef float[PASS * ELMX_NODE_ROWS] lines
    cdef int count, kind = KINDS[nodes.kind]
    cdef Py_ssize_t t, r, turn, first
    if (tiles.shape[0] * ELMX_NODE_ROWS != ld or tiles.shape[1] != depth
            or tiles.shape[2] != ELMX_NODE_ROWS):
        return False
    with nogil:
        for t in range(tiles.shape[0]):
            for turn in range((n + PASS - 1) // PASS):
                first = turn * PASS
                count = min(n - first, PASS)
                kernels.radial(kind, rows + first * depth, count, depth, &tiles[t, 0, 0], lines,
                               ELMX_NODE_ROWS, ELMX_NODE_ROWS)
                for r in range(count):
                    memcpy(values + (first + r) * ld + t * ELMX_NODE_ROWS,
                           lines + r * ELMX_NODE_ROWS, ELMX_NODE_ROWS * sizeof(float))
    return True


def outputs(nodes, const float[:, :] inputs not None, const double[:, ::1] coef not None):
    """What `nodes.outputs` gives, to the last bit."""
    cdef Py_ssize_t j, r, m = len(nodes), depth = inputs.shape[0], n = inputs.shape[1]
    cdef Py_ssize_t k = coef.shape[1]
    cdef Py_ssize_t ld = (m + ELMX_NODE_ROWS - 1) // ELMX_NODE_ROWS * ELMX_NODE_ROWS
    cdef elmx_kernels kernels = active_kernels(True)
    cdef bint fits
    if m < 1 or depth < 1 or k < 1 or coef.shape[0] != m + 1:
        raise ValueError("There must be a node and an input, and output weights that match.")
    result = np.empty((k, n))
    cdef double[:, ::1] totals = result
    cdef float *values = <float *>malloc((n * (ld + depth) + 1) * sizeof(float))
    if not values:
        raise MemoryError
    cdef float *rows = values + n * ld
    try:
        for r in range(n):
            for j in range(depth):
                rows[r * depth + j] = inputs[j, r]
        if nodes.kind == "ramp":
            fits = fill_ramps(nodes, rows, n, depth, values, ld)
        else:
            fits = fill_radial(nodes, rows, n, depth, values, ld)
        if not fits:
            raise ValueError("The nodes do not match their inputs.")
        for j in range(k):
            for r in range(n):
                totals[j, r] = coef[0, j] + kernels.row_weigh(&coef[1, j], m, k, values + r * ld)
    finally:
        free(values)
    return result
