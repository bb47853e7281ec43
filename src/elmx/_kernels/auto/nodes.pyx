"""Streams AutoELM's hidden layers over tiles of rows: node values, Gram sums and outputs."""

import numpy as np

cimport cython
from libc.math cimport sqrtf
from libc.string cimport memcpy, memset

from elmx._kernels.simd cimport (
    ELMX_NODE_GAUSSIAN,
    ELMX_NODE_LAPLACE,
    ELMX_NODE_MANHATTAN,
    ELMX_NODE_MATERN,
    ELMX_NODE_ROWS,
    active_kernels,
)

cdef enum:
    RAMPS = -1
    LINEAR = -2
    # Long lines suit Gram sums. The other jobs want a tile that stays in the nearer caches.
    GRAM_ROWS = 512
    SHORT_ROWS = 128
    FEW_NODES = 32

KINDS = {
    "ramp": RAMPS,
    "linear": LINEAR,
    "manhattan": ELMX_NODE_MANHATTAN,
    "laplace": ELMX_NODE_LAPLACE,
    "matern": ELMX_NODE_MATERN,
    "gaussian": ELMX_NODE_GAUSSIAN,
}


cdef float[::1] aligned(Py_ssize_t n_values):
    room = np.empty(n_values + 16, np.float32)
    cdef float[::1] values = room
    return values[(-<size_t>&values[0]) % 64 // 4:]


@cython.final
cdef class Walk:
    """One pass over the rows. The tile has a free line, then room for `width` nodes' lines."""

    def __init__(self, nodes, const float[:, :] source not None, int capacity, int width):
        cdef Py_ssize_t depth = source.shape[0]
        self.kernels = active_kernels(True)
        self.kind, self.m, self.source = KINDS[nodes.kind], len(nodes), source
        if self.m < 1 or depth < 1 or (source.shape[1] > 1 and source.strides[1] != 4):
            raise ValueError("There must be a node and an input, and each line must be contiguous.")
        self.used, self.n_used = np.arange(depth, dtype=np.int32), depth
        if self.kind == RAMPS:
            self.bind_ramps(nodes)
        elif self.kind != LINEAR:
            self.centres = nodes.centres
        if self.kind != RAMPS and depth != (
            self.m if self.kind == LINEAR else self.centres.shape[1]
        ):
            raise ValueError("The nodes do not match their inputs.")
        self.capacity = min(capacity, round_up(max(source.shape[1], 1)))
        # Lines an odd number of cache lines apart do not evict each other.
        self.ld = self.capacity + 16
        self.inputs = aligned((self.n_used + 1) * self.ld)
        self.tile = aligned((1 + width) * self.ld)
        self.values = &self.tile[self.ld]

    cdef void bind_ramps(self, nodes) except *:
        """`lines` has each ramp's input in the source, and `which` among the copied ones."""
        cdef int[::1] slot = np.zeros(self.source.shape[0], np.int32)
        cdef int i, k, input
        self.lines, self.slopes, self.offsets = nodes.inputs, nodes.slopes, nodes.offsets
        if not nodes.inputs.shape == nodes.slopes.shape == nodes.offsets.shape:
            raise ValueError("The nodes do not match their inputs.")
        self.which, self.n_used = np.empty_like(nodes.inputs), 0
        for i in range(self.m):
            for k in range(self.lines.shape[1]):
                input = self.lines[i, k]
                if input >= slot.shape[0]:
                    raise ValueError("The nodes do not match their inputs.")
                if input >= 0 and not slot[input]:
                    self.used[self.n_used] = input
                    self.n_used += 1
                    slot[input] = self.n_used
                self.which[i, k] = slot[input] - 1 if input >= 0 else -1

    cdef bint advance(self) noexcept nogil:
        """Read the next rows. False when there are none."""
        cdef Py_ssize_t k
        self.start += self.count
        self.count = min(self.capacity, self.source.shape[1] - self.start)
        if self.count == 0:
            return False
        self.padded = round_up(self.count)
        # Ramps read few lines each, so only rows that need padding are worth a copy.
        self.is_copied = self.kind != RAMPS or self.count < self.padded
        for k in range(self.n_used if self.is_copied else 0):
            self.load(&self.source[self.used[k], 0], &self.inputs[k * self.ld])
        return True

    cdef void load(self, const float *line, float *out) noexcept nogil:
        """Copy the current rows of a line that covers them all, and pad them with zeros."""
        memcpy(out, line + self.start, self.count * sizeof(float))
        memset(out + self.count, 0, (self.padded - self.count) * sizeof(float))

    cdef void fill(self, int first, int count) noexcept nogil:
        """Compute `count` nodes' values on the current rows, from node `first` on."""
        if not self.is_copied:
            self.kernels.ramps(&self.lines[first, 0], &self.slopes[first, 0],
                               &self.offsets[first, 0], count, self.lines.shape[1],
                               &self.source[0, self.start], self.source.strides[0] // 4,
                               self.values, self.count, self.ld)
        elif self.kind == RAMPS:
            self.kernels.ramps(&self.which[first, 0], &self.slopes[first, 0],
                               &self.offsets[first, 0], count, self.which.shape[1],
                               &self.inputs[0], self.ld, self.values, self.padded, self.ld)
        elif self.kind == LINEAR:
            memcpy(self.values, &self.inputs[first * self.ld], count * self.ld * sizeof(float))
        else:
            self.kernels.radial(self.kind, &self.centres[first, 0], count, self.n_used,
                                &self.inputs[0], self.values, self.padded, self.ld)


cdef inline Py_ssize_t round_up(Py_ssize_t n) noexcept nogil:
    return (n + ELMX_NODE_ROWS - 1) // ELMX_NODE_ROWS * ELMX_NODE_ROWS


def hidden(nodes, inputs):
    """The nodes' values, of shape (nodes, rows), for inputs of shape (inputs, rows)."""
    cdef Walk walk = Walk(nodes, inputs, SHORT_ROWS, FEW_NODES)
    cdef Py_ssize_t i
    result = np.empty((walk.m, inputs.shape[1]), np.float32)
    cdef float[:, ::1] lines = result
    with nogil:
        while walk.advance():
            for i in range(walk.m):
                if i % FEW_NODES == 0:
                    walk.fill(i, min(FEW_NODES, walk.m - i))
                memcpy(&lines[i, walk.start], walk.values + i % FEW_NODES * walk.ld,
                       walk.count * sizeof(float))
    return result


def outputs(nodes, inputs, const double[:, ::1] coef not None):
    """``coef[0] + H @ coef[1:]``, of shape (outputs, rows), summed in float64.

    A row's result does not depend on the rows around it.
    """
    cdef Walk walk = Walk(nodes, inputs, SHORT_ROWS, FEW_NODES)
    cdef Py_ssize_t i, j, r, first, count, k = coef.shape[1]
    if coef.shape[0] != walk.m + 1 or k < 1:
        raise ValueError("The output weights do not match the nodes.")
    result = np.empty((k, inputs.shape[1]))
    cdef double[:, ::1] totals = result
    cdef double[:, ::1] lines = np.empty((k, walk.ld))
    with nogil:
        while walk.advance():
            memset(&lines[0, 0], 0, k * walk.ld * sizeof(double))
            for i in range((walk.m + FEW_NODES - 1) // FEW_NODES):
                first = i * FEW_NODES
                count = min(FEW_NODES, walk.m - first)
                walk.fill(first, count)
                walk.kernels.weigh(&coef[1 + first, 0], count, k, walk.values, &lines[0, 0],
                                   walk.padded, walk.ld)
            for j in range(k):
                for r in range(walk.count):
                    totals[j, walk.start + r] = coef[0, j] + lines[j, r]
    return result


def add_outputs(nodes, inputs, const float[:, ::1] coef not None, float[:, :] totals_out not None):
    """Add what `outputs` gives to `totals_out`, more quickly and in float32."""
    cdef Walk walk = Walk(nodes, inputs, SHORT_ROWS, len(nodes))
    cdef int j, r, k = coef.shape[1]
    if not (coef.shape[0] == walk.m + 1 and k > 0 and are_lines(totals_out, k, inputs.shape[1])):
        raise ValueError("The output weights or totals do not match the nodes.")
    cdef float[::1] lines = aligned(k * walk.ld)
    cdef float *total
    with nogil:
        while walk.advance():
            walk.fill(0, walk.m)
            walk.kernels.combine(&coef[1, 0], 1, k, k, walk.m, walk.values, &lines[0], walk.padded,
                                 walk.ld)
            for j in range(k):
                total = &totals_out[j, walk.start]
                for r in range(walk.count):
                    total[r] += coef[0, j] + lines[j * walk.ld + r]


cdef bint are_lines(const float[:, :] lines, Py_ssize_t count, Py_ssize_t n_rows) noexcept:
    return (lines.shape[0] == count and lines.shape[1] == n_rows
            and (n_rows < 2 or lines.strides[1] == 4))


def newton_sums(nodes, inputs, const float[:, :] gradients not None,
                const float[:, :] hessians not None):
    """HᵀDH for each line D of `hessians`, and Hᵀg for each line g of `gradients`.

    H is a column of ones, then the nodes. Only the lower triangles mean anything.
    """
    cdef Walk walk = Walk(nodes, inputs, GRAM_ROWS, len(nodes))
    cdef int j, r, width = walk.m + 1, k = gradients.shape[0], n_grams = hessians.shape[0]
    cdef Py_ssize_t ld = walk.ld, n = inputs.shape[1]
    if not (k > 0 < n_grams and are_lines(gradients, k, n) and are_lines(hessians, n_grams, n)):
        raise ValueError("The gradients or Hessians have the wrong shape.")
    result = np.zeros((n_grams, width, width)), np.zeros((k, width))
    cdef double[:, :, ::1] grams = result[0]
    cdef double[:, ::1] slopes = result[1]
    cdef float[::1] lines = aligned(k * ld)
    # The last Hessian scales the tile in place.
    cdef float[::1] copy = aligned(width * ld) if n_grams > 1 else walk.tile
    cdef float *ones = &walk.tile[0]
    cdef float *scaled
    with nogil:
        while walk.advance():
            walk.fill(0, walk.m)
            for r in range(walk.padded):
                ones[r] = 1
            for j in range(k):
                walk.load(&gradients[j, 0], &lines[j * ld])
            walk.kernels.cross(&lines[0], k, ones, width, walk.padded, ld, &slopes[0, 0], width)
            for j in range(n_grams):
                scaled = &copy[0] if j < n_grams - 1 else ones
                walk.load(&hessians[j, 0], scaled)
                for r in range(walk.padded):
                    scaled[r] = sqrtf(scaled[r])
                walk.kernels.scaled_copy(walk.values, walk.m, walk.padded, ld, scaled, scaled + ld)
                walk.kernels.cross(scaled, width, scaled, width, walk.padded, ld, &grams[j, 0, 0],
                                   width)
    return result
