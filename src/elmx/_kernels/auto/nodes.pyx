"""Streams AutoELM's hidden layers over tiles of rows: node values, Gram sums and outputs."""

import numpy as np

cimport cython
from libc.math cimport sqrt
from libc.string cimport memcpy, memset

from elmx._kernels.simd cimport (
    ELMX_NODE_GAUSSIAN,
    ELMX_NODE_LAPLACE,
    ELMX_NODE_LAPLACE_SLOPE,
    ELMX_NODE_MANHATTAN,
    ELMX_NODE_MATERN,
    ELMX_NODE_ROWS,
    active_kernels,
    elmx_kernels,
)

cdef enum:
    RAMPS = -1
    LINEAR = -2
    # Long lines suit Gram sums. The other jobs want a tile that stays in the nearer caches.
    GRAM_ROWS = 512
    SHORT_ROWS = 128

KINDS = {
    "ramp": RAMPS,
    "linear": LINEAR,
    "manhattan": ELMX_NODE_MANHATTAN,
    "laplace": ELMX_NODE_LAPLACE,
    "laplace_slope": ELMX_NODE_LAPLACE_SLOPE,
    "matern": ELMX_NODE_MATERN,
    "gaussian": ELMX_NODE_GAUSSIAN,
}


cdef float[::1] aligned(Py_ssize_t n_values):
    room = np.empty(n_values + 16, np.float32)
    cdef float[::1] values = room
    return values[(-<size_t>&values[0]) % 64 // 4:]


@cython.final
cdef class Walk:
    """One pass over the rows. The tile has a free line, the nodes' lines, then `extra` more."""

    cdef elmx_kernels kernels
    cdef const float[:, :] source
    cdef const float[:, ::1] centres, slopes, offsets
    cdef const int[:, ::1] which
    cdef float[::1] inputs, tile
    cdef float *values
    cdef int kind, m, capacity, count, padded
    cdef Py_ssize_t start, ld

    def __init__(self, nodes, const float[:, :] source not None, int capacity, int extra=0):
        cdef Py_ssize_t depth = source.shape[0]
        self.kernels = active_kernels(True)
        self.kind, self.m, self.source = KINDS[nodes.kind], len(nodes), source
        if self.m < 1 or depth < 1 or (source.shape[1] > 1 and source.strides[1] != 4):
            raise ValueError("There must be a node and an input, and each line must be contiguous.")
        if self.kind == RAMPS:
            self.which, self.slopes, self.offsets = nodes.inputs, nodes.slopes, nodes.offsets
            fits = nodes.inputs.shape == nodes.slopes.shape == nodes.offsets.shape
            fits = fits and nodes.inputs.max() < depth
        elif self.kind == LINEAR:
            fits = self.m == depth
        else:
            self.centres = nodes.centres
            fits = self.centres.shape[1] == depth
        if not fits:
            raise ValueError("The nodes do not match their inputs.")
        self.capacity = min(capacity, round_up(max(source.shape[1], 1)))
        # Float32Array an odd number of cache lines apart do not evict each other.
        self.ld = self.capacity + 16
        self.inputs = aligned(depth * self.ld)
        self.tile = aligned((1 + self.m + extra) * self.ld)
        self.values = &self.tile[self.ld]

    cdef bint advance(self) noexcept nogil:
        """Compute the nodes' values on the next rows. False when there are none."""
        cdef Py_ssize_t k, depth = self.source.shape[0], ld = self.ld
        cdef float *inputs = self.values if self.kind == LINEAR else &self.inputs[0]
        self.start += self.count
        self.count = min(self.capacity, self.source.shape[1] - self.start)
        if self.count == 0:
            return False
        self.padded = round_up(self.count)
        for k in range(depth):
            memcpy(inputs + k * ld, &self.source[k, self.start], self.count * sizeof(float))
            memset(inputs + k * ld + self.count, 0, (self.padded - self.count) * sizeof(float))
        if self.kind == RAMPS:
            self.kernels.ramps(&self.which[0, 0], &self.slopes[0, 0], &self.offsets[0, 0], self.m,
                               self.which.shape[1], inputs, ld, self.values, self.padded, ld)
        elif self.kind != LINEAR:
            self.kernels.radial(self.kind, &self.centres[0, 0], self.m, depth, inputs,
                                self.values, self.padded, ld)
        return True


cdef inline Py_ssize_t round_up(Py_ssize_t n) noexcept nogil:
    return (n + ELMX_NODE_ROWS - 1) // ELMX_NODE_ROWS * ELMX_NODE_ROWS


def hidden(nodes, inputs):
    """The nodes' values, of shape (nodes, rows), for inputs of shape (inputs, rows)."""
    cdef Walk walk = Walk(nodes, inputs, GRAM_ROWS)
    cdef Py_ssize_t i
    result = np.empty((walk.m, inputs.shape[1]), np.float32)
    cdef float[:, ::1] lines = result
    with nogil:
        while walk.advance():
            for i in range(walk.m):
                memcpy(&lines[i, walk.start], walk.values + i * walk.ld, walk.count * sizeof(float))
    return result


def outputs(nodes, inputs, const double[:, ::1] coef not None):
    """``coef[0] + H @ coef[1:]``. A row's result does not depend on the rows around it."""
    cdef Walk walk = Walk(nodes, inputs, SHORT_ROWS)
    cdef Py_ssize_t j, r, k = coef.shape[1]
    if coef.shape[0] != walk.m + 1 or k < 1:
        raise ValueError("The output weights do not match the nodes.")
    result = np.empty((inputs.shape[1], k))
    cdef double[:, ::1] rows = result
    cdef double[:, ::1] lines = np.empty((k, walk.ld))
    with nogil:
        while walk.advance():
            walk.kernels.weigh(&coef[1, 0], walk.m, k, walk.values, &lines[0, 0], walk.padded,
                               walk.ld)
            for r in range(walk.count):
                for j in range(k):
                    rows[walk.start + r, j] = coef[0, j] + lines[j, r]
    return result


def add_gram(nodes, inputs, const float[::1] shifts not None, const double[::1] weights not None,
             const double[:, ::1] targets not None, double[:, ::1] sums_out not None, int known=0):
    """Add HᵀWH, and TᵀWH below it, where H is a column of ones and then the nodes less `shifts`.

    Only the lower triangle of HᵀWH means anything, and its first `known` rows are left alone.
    """
    cdef int k = targets.shape[1]
    cdef Walk walk = Walk(nodes, inputs, GRAM_ROWS, k)
    cdef elmx_kernels products = walk.kernels
    cdef int j, r, width = walk.m + 1
    cdef Py_ssize_t ld = walk.ld
    if not (
        shifts.shape[0] == walk.m and weights.shape[0] == targets.shape[0] == inputs.shape[1]
        and sums_out.shape[0] == width + k and sums_out.shape[1] == width
        and 0 <= known < width and k > 0
    ):
        raise ValueError("The shifts, weights, targets or sums have the wrong shape.")
    cdef float *roots = &walk.tile[0]
    cdef float *fresh = roots + known * ld
    cdef float *target_lines = roots + width * ld
    with nogil:
        while walk.advance():
            for r in range(walk.padded):
                roots[r] = sqrt(weights[walk.start + r]) if r < walk.count else 0
                for j in range(k):
                    target_lines[j * ld + r] = (
                        targets[walk.start + r, j] * roots[r] if r < walk.count else 0
                    )
            walk.kernels.standardise(walk.values, walk.m, walk.padded, ld, &shifts[0], roots)
            if known:
                products.cross(fresh, width - known, roots, known, walk.padded, ld,
                               &sums_out[known, 0], width)
            products.cross(fresh, width - known, fresh, width - known, walk.padded, ld,
                           &sums_out[known, known], width)
            products.cross(target_lines, k, roots, width, walk.padded, ld, &sums_out[width, 0],
                           width)
