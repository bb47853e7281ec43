"""Ramps and radial layers for too few rows to fill a vector, which runs along the nodes instead.

The results are those of `nodes.outputs`, to the last bit. Threads can share these objects.
"""

import numpy as np

cimport cython
from libc.stdlib cimport free, malloc

from elmx._kernels.auto.nodes import KINDS

from elmx._kernels.simd cimport ELMX_NODE_ROWS, active_kernels, elmx_kernels


cdef void *scratch(size_t n_bytes) except NULL:
    cdef void *room = malloc(n_bytes + 1)
    if not room:
        raise MemoryError
    return room


@cython.final
cdef class RowRamps:
    """`RampNodes` with their output weights, of which the first row is the intercept."""

    cdef const int[:, ::1] which
    cdef const float[:, ::1] slopes, offsets
    cdef const double[:, ::1] coef

    def __init__(self, nodes, coef):
        if not (nodes.inputs.shape == nodes.slopes.shape == nodes.offsets.shape
                and nodes.inputs.size and coef.size and len(coef) == len(nodes) + 1):
            raise ValueError("The output weights do not match the nodes.")
        # In place of no ramp stands one that is always 1.
        absent = nodes.inputs < 0
        self.which = np.where(absent, 0, nodes.inputs).T.copy()
        self.slopes = np.where(absent, 0, nodes.slopes).T.copy()
        self.offsets = np.where(absent, 1, nodes.offsets).T.copy()
        self.coef = coef

    def outputs(self, const float[:, :] inputs not None):
        """Of shape (outputs, rows), for inputs of shape (inputs, rows)."""
        cdef Py_ssize_t j, r, m = self.which.shape[1], k = self.coef.shape[1]
        cdef Py_ssize_t n_inputs = inputs.shape[0]
        cdef elmx_kernels kernels = active_kernels(True)
        cdef bint fits = True
        result = np.empty((k, inputs.shape[1]))
        cdef double[:, ::1] totals = result
        cdef float *values = <float *>scratch((m + n_inputs) * sizeof(float))
        with nogil:
            for r in range(inputs.shape[1]):
                for j in range(n_inputs):
                    values[m + j] = inputs[j, r]
                fits = kernels.row_ramps(&self.which[0, 0], &self.slopes[0, 0], &self.offsets[0, 0],
                                         m, self.which.shape[0], values + m, n_inputs, values)
                for j in range(k if fits else 0):
                    totals[j, r] = self.coef[0, j] + kernels.row_weigh(&self.coef[1, j], m, k,
                                                                       values)
            free(values)
        if not fits:
            raise ValueError("The nodes do not match their inputs.")
        return result


def _tiles(centres):
    """Laid out as the kernels take rows, of shape (tiles, inputs, `ELMX_NODE_ROWS`)."""
    padded = np.pad(centres, [(0, -len(centres) % <object>ELMX_NODE_ROWS), (0, 0)])
    return padded.reshape(-1, ELMX_NODE_ROWS, centres.shape[1]).transpose(0, 2, 1)


@cython.final
cdef class RowRadial:
    """A `RadialLayer` from the bins to its parts' outputs. `by_part` is from its `part_nodes`."""

    cdef const int[::1] columns, splits
    cdef const float[::1] thresholds, factors
    cdef const float[:, ::1] levels
    cdef const float[:, :, ::1] tiles
    cdef const double[:, ::1] projection, coef
    cdef const Py_ssize_t[::1] first_tiles, first_coefs
    cdef Py_ssize_t depth, n_bins, most_tiles
    cdef int kind
    cdef bint projects

    def __init__(self, layer, by_part):
        view, splits = layer.view, layer.partition.splits
        tiles = [_tiles(nodes.centres) for nodes, _ in by_part]
        self.kind, self.columns, self.levels = KINDS[layer.kind], view.columns, view.levels
        self.splits, self.thresholds = splits, layer.partition.thresholds
        self.factors, self.tiles = layer.factors, np.ascontiguousarray(np.concatenate(tiles))
        self.coef = np.ascontiguousarray(np.concatenate([coef for _, coef in by_part]))
        self.first_tiles = np.cumsum([0, *map(len, tiles)], dtype=np.intp)
        self.first_coefs = np.cumsum([0] + [len(coef) for _, coef in by_part], dtype=np.intp)
        self.depth, self.most_tiles = self.tiles.shape[1], max(map(len, tiles))
        self.n_bins, self.projects = view.columns.max() + 1, view.projection is not None
        if self.projects:
            self.projection = view.projection.T.copy()
        width, n_parts = len(view.columns), len(by_part)
        if not (
            self.kind >= 0
            and (view.projection.shape if self.projects else (width, width)) == (self.depth, width)
            and view.columns.min() >= 0 and len(view.levels) == width and self.levels.shape[1] > 1
            and len(splits) + 1 == self.thresholds.shape[0] + 1 == self.factors.shape[0] == n_parts
            and ((splits >= 0) & (splits < self.depth)).all()
            and all([len(coef) == len(nodes) + 1 for nodes, coef in by_part])
        ):
            raise ValueError("The layer's arrays do not match each other.")

    cdef void place(self, const float[:, :] X_binned, Py_ssize_t r, double *sums,
                    float *point) noexcept nogil:
        """The layer's `view` of row r."""
        cdef Py_ssize_t i, j
        cdef int low, last = self.levels.shape[1] - 2
        cdef float position, value
        cdef const float *levels
        cdef const double *line
        for j in range(self.depth):
            sums[j] = 0
        for i in range(self.columns.shape[0]):
            position, levels = X_binned[self.columns[i], r], &self.levels[i, 0]
            low = min(max(<int>position, 0), last)
            value = levels[low] + (position - low) * (levels[low + 1] - levels[low])
            if self.projects:
                line = &self.projection[i, 0]
                for j in range(self.depth):
                    sums[j] += line[j] * value
            else:
                sums[i] = value
        for j in range(self.depth):
            point[j] = <float>sums[j]

    def outputs(self, const float[:, :] X_binned not None):
        """Of shape (outputs, rows)."""
        cdef Py_ssize_t j, r, t, part, first, m, k = self.coef.shape[1]
        cdef Py_ssize_t depth = self.depth, n_inner = self.splits.shape[0]
        cdef elmx_kernels kernels = active_kernels(True)
        if X_binned.shape[0] < self.n_bins:
            raise ValueError("The nodes do not match their inputs.")
        result = np.empty((k, X_binned.shape[1]))
        cdef double[:, ::1] totals = result
        cdef double *sums = <double *>scratch(
            depth * sizeof(double) + (depth + self.most_tiles * ELMX_NODE_ROWS) * sizeof(float))
        cdef float *point = <float *>(sums + depth)
        cdef float *values = point + depth
        with nogil:
            for r in range(X_binned.shape[1]):
                self.place(X_binned, r, sums, point)
                part = 0
                while part < n_inner:
                    part = 2 * part + 1 + (point[self.splits[part]] > self.thresholds[part])
                part -= n_inner
                for j in range(depth):
                    point[j] *= self.factors[part]
                # A distance is symmetric, so the row stands in for a centre, and they for rows.
                first = self.first_tiles[part]
                for t in range(self.first_tiles[part + 1] - first):
                    kernels.radial(self.kind, point, 1, depth, &self.tiles[first + t, 0, 0],
                                   values + t * ELMX_NODE_ROWS, ELMX_NODE_ROWS, ELMX_NODE_ROWS)
                first = self.first_coefs[part]
                m = self.first_coefs[part + 1] - first - 1
                for j in range(k):
                    totals[j, r] = self.coef[first, j] + kernels.row_weigh(
                        &self.coef[first, j] + k, m, k, values)
            free(sums)
        return result
