"""Passes that apply hidden layers and output weights, without keeping the hidden matrix.

`coef` has shape (layers, columns, outputs). With one column more than the layers have
nodes, its first row is an intercept.
"""

import numpy as np

from libc.math cimport isfinite

from elmx._kernels.tile cimport Tile, address_of

cdef enum:
    CACHED_BYTES = 192 * 1024

cdef object FLOAT64 = np.dtype(np.float64)


cdef Tile tile_for(rows, layers, coef, bint single=False):
    """Nothing is summed along the rows here, so wide layers get short lines that stay cached."""
    cdef int width = rows.X.shape[1] if layers is None else layers.width
    return Tile(rows, layers, coef.shape[1] > width, single,
                min(2048, max(1, CACHED_BYTES // max(width, 1) // 512) * 512))


def all_finite(values):
    """For the few values of a row, this takes a fraction of the time that NumPy does."""
    values = np.ascontiguousarray(values, FLOAT64)
    cdef const double *flat = <const double *>address_of(values)
    cdef Py_ssize_t i, size = values.size
    for i in range(size):
        if not isfinite(flat[i]):
            return False
    return True


def unscaled(coef, intercept, scaling):
    """Output weights and an intercept for scaled targets, in the targets' own units.

    A stream needs them after every row, where NumPy's calls would cost more than the arithmetic.
    """
    cdef Py_ssize_t i, j, k = len(intercept), size = coef.size
    centers = np.ascontiguousarray(scaling.center, FLOAT64)
    factors = np.ascontiguousarray(scaling.factor, FLOAT64)
    if not coef.shape[2] == len(centers) == len(factors) == k:
        raise ValueError("The output weights and the scaling differ in their outputs.")
    coef, intercept = np.array(coef, FLOAT64, order="C"), np.array(intercept, FLOAT64)
    cdef const double *center = <const double *>address_of(centers)
    cdef const double *factor = <const double *>address_of(factors)
    cdef double *weights = <double *>address_of(coef)
    cdef double *constants = <double *>address_of(intercept)
    cdef double spread
    for j in range(k):
        spread = 1 / factor[j] if factor[j] else 0
        constants[j] = constants[j] * spread + center[j]
        for i in range(size // k):
            weights[i * k + j] *= spread
    return coef, intercept


def hidden_matrix(rows, layers, double[:, :] hidden_out):
    """The nodes of all the layers, side by side."""
    cdef Tile tile = Tile(rows, layers, line_bytes=512)
    cdef const double *nodes = <double *>tile.columns
    cdef Py_ssize_t layer, j, r
    if hidden_out.shape[0] != tile.n_rows or hidden_out.shape[1] != tile.n_layers * tile.width:
        raise ValueError("The hidden matrix has the wrong shape.")
    with nogil:
        while tile.advance():
            for layer in range(tile.n_layers):
                tile.fill_columns(layer)
                for r in range(tile.count):
                    for j in range(tile.width):
                        hidden_out[tile.start + r, layer * tile.width + j] = nodes[j * tile.ld + r]


def add_outputs(rows, layers, coef, double[:, :, :] totals_out, bint vote=False):
    """Add each layer's outputs, or one vote for its largest output, to `totals_out`.

    That has shape (layers, rows, outputs), or (1, rows, outputs) to sum over the layers.
    Returns whether every output was finite.
    """
    cdef Tile tile = tile_for(rows, layers, coef)
    cdef const void *weights = tile.bind_coef(coef)
    cdef Py_ssize_t layer, slot, j, r, best, k = coef.shape[2], ld = tile.ld
    cdef double *lines = <double *>tile.allocate(k * ld)
    cdef double top
    cdef bint finite = True
    if (totals_out.shape[0] not in (1, tile.n_layers) or totals_out.shape[1] != tile.n_rows
            or totals_out.shape[2] != k):
        raise ValueError("The outputs have the wrong shape.")
    with nogil:
        while tile.advance():
            for layer in range(tile.n_layers):
                tile.apply_coef(weights, layer, k, lines)
                slot = layer if totals_out.shape[0] > 1 else 0
                for r in range(tile.count):
                    best, top = 0, lines[r]
                    for j in range(k):
                        finite &= isfinite(lines[j * ld + r]) != 0
                        if not vote:
                            totals_out[slot, tile.start + r, j] += lines[j * ld + r]
                        elif lines[j * ld + r] > top:
                            best, top = j, lines[j * ld + r]
                    if vote:
                        totals_out[slot, tile.start + r, best] += 1
    return finite


def squared_errors(rows, layers, coef, bint single=False):
    """Each layer's weighted sum of squared errors, over all rows and outputs.

    Rows without targets are measured against zero. `coef` may hold several fits of each layer
    side by side, and each then gets its own sum.
    """
    cdef Tile tile = tile_for(rows, layers, coef, single)
    cdef const void *weights = tile.bind_coef(coef)
    cdef int layer, fit, n_lines = coef.shape[2], k = tile.n_outputs or n_lines
    cdef int n_fits = n_lines // k
    cdef void *lines = tile.allocate(n_lines * tile.ld)
    cdef const void *targets = tile.targets
    if n_lines % k:
        raise ValueError("The output weights and the targets differ in their outputs.")
    if tile.n_outputs == 0:
        targets = tile.convert(np.zeros(k * tile.ld))
    result = np.zeros(tile.n_layers * n_fits)
    cdef double[::1] errors = result
    with nogil:
        while tile.advance():
            for layer in range(tile.n_layers):
                tile.apply_coef(weights, layer, n_lines, lines)
                for fit in range(n_fits):
                    errors[layer * n_fits + fit] += tile.kernels.squared_error(
                        tile.at(lines, fit * k * tile.ld), targets, k, tile.padded, tile.ld
                    )
    return result
