"""Updates a ridge fit by a few rows, at a cost quadratic in the columns.

A factor is R with QᵀT to its right, where QR is H above the root of the penalty. Rotations keep
it right to rounding however many rows it takes, unlike the inverse that recursive least squares
updates. It is stored in the panels of `c/panels.h`, with R padded by an identity to fill them.
"""

import numpy as np

from libc.math cimport sqrt
from libc.string cimport memcpy, memset

from elmx._kernels.cholesky cimport probe
from elmx._kernels.simd cimport ELMX_PANEL, ELMX_VECTOR_BYTES, active_kernels, elmx_kernels
from elmx._kernels.tile cimport Tile, address_of

cdef enum:
    SIDE = ELMX_PANEL
    AREA = ELMX_PANEL * ELMX_PANEL
    MOST_STEPS = 50

# Conjugate gradients stop at this squared residual, as a share of the right side's.
cdef double TOLERANCE = 1e-22


cdef struct Factor:
    const double *values
    # The first panel has `n_blocks` blocks, and each later one has one fewer.
    Py_ssize_t n_panels, n_blocks
    elmx_kernels kernels


cdef Factor layout(Py_ssize_t m, Py_ssize_t n_outputs) except *:
    if m < 1 or n_outputs < 1:
        raise ValueError("A factor needs at least one column and one output.")
    cdef Py_ssize_t n_panels = (m + SIDE - 1) // SIDE
    return Factor(NULL, n_panels, n_panels + (n_outputs + SIDE - 1) // SIDE, active_kernels(False))


cdef Factor bind(const double[::1] panels, Py_ssize_t m, Py_ssize_t n_outputs) except *:
    cdef Factor factor = layout(m, n_outputs)
    if panels.shape[0] != start_of(&factor, factor.n_panels):
        raise ValueError("The factor does not match the layer and the targets.")
    factor.values = &panels[0]
    return factor


cdef inline Py_ssize_t start_of(Factor *factor, Py_ssize_t panel) noexcept nogil:
    return AREA * (panel * factor.n_blocks - panel * (panel - 1) // 2)


cdef inline Py_ssize_t place(Factor *factor, Py_ssize_t row, Py_ssize_t column) noexcept nogil:
    """Where an entry is stored. The outputs' columns start after R's padding."""
    cdef Py_ssize_t panel = row // SIDE, block = column // SIDE - panel
    return start_of(factor, panel) + block * AREA + row % SIDE * SIDE + column % SIDE


cdef aligned(Py_ssize_t n_values):
    room = np.empty(n_values + ELMX_VECTOR_BYTES // 8)
    cdef Py_ssize_t first = (-<size_t>address_of(room)) % ELMX_VECTOR_BYTES // 8
    return room[first:first + n_values]


def pack(const double[:, :] rows):
    """The panels for R beside QᵀT."""
    cdef Py_ssize_t i, j, m = rows.shape[0], n_outputs = rows.shape[1] - m
    cdef Factor factor = layout(m, n_outputs)
    cdef Py_ssize_t padded = factor.n_panels * SIDE
    result = aligned(start_of(&factor, factor.n_panels))
    result.fill(0)
    cdef double[::1] panels = result
    for i in range(m):
        for j in range(i, m + n_outputs):
            panels[place(&factor, i, j if j < m else j - m + padded)] = rows[i, j]
    for i in range(m, padded):
        panels[place(&factor, i, i)] = 1
    return result


def unpack(const double[::1] panels, Py_ssize_t m, Py_ssize_t n_outputs):
    """R beside QᵀT."""
    cdef Factor factor = bind(panels, m, n_outputs)
    cdef Py_ssize_t i, j, padded = factor.n_panels * SIDE
    result = np.zeros((m, m + n_outputs))
    cdef double[:, ::1] rows = result
    for i in range(m):
        for j in range(i, m + n_outputs):
            rows[i, j] = panels[place(&factor, i, j if j < m else j - m + padded)]
    return result


cdef inline double dot(const double *a, const double *b, Py_ssize_t count) noexcept nogil:
    cdef double total = 0
    for j in range(count):
        total += a[j] * b[j]
    return total


cdef inline void add(double multiple, const double *a, double *to, Py_ssize_t count) noexcept nogil:
    for j in range(count):
        to[j] += multiple * a[j]


cdef void copy_columns(Tile tile, double *rows_out, Py_ssize_t length) noexcept nogil:
    """The loaded rows' columns, one row after another."""
    cdef Py_ssize_t j, r
    # A lone row's nodes are in that order already. Spreading them over a tile would fill the cache.
    if tile.row_nodes != NULL and not (tile.weighted or tile.n_direct):
        tile.fill_row_nodes(<const double *>tile.theta)
        rows_out[0] = 1
        memcpy(rows_out + tile.intercept, tile.row_nodes, tile.width * sizeof(double))
        return
    tile.fill_columns(0)
    for r in range(tile.count):
        for j in range(tile.n_columns):
            rows_out[r * length + j] = (<double *>tile.columns)[j * tile.ld + r]


def add_rows(const double[::1] panels, rows, layer, bint intercept, double decay):
    """A new factor, of the old rows with their weights times `decay` and of `rows`.

    Also returns the weighted sums of squares of those rows' columns, and of their targets.
    """
    cdef Tile tile = Tile(rows, layer, intercept)
    cdef Factor old = bind(panels, tile.n_columns, tile.n_outputs)
    if tile.n_layers != 1 or tile.n_rows == 0:
        raise ValueError("An update needs one layer and at least one row.")
    result = aligned(panels.shape[0])
    cdef double *new = <double *>address_of(result)
    cdef Py_ssize_t j, r, panel, padded = old.n_panels * SIDE, length = old.n_blocks * SIDE
    cdef double *added = <double *>tile.allocate(tile.n_rows * length)
    cdef double *row
    cdef double *to
    cdef double column_squares = 0, target_squares = 0
    with nogil:
        memset(added, 0, tile.n_rows * length * sizeof(double))
        while tile.advance():
            copy_columns(tile, added + tile.start * length, length)
            for r in range(tile.count):
                row = added + (tile.start + r) * length
                for j in range(tile.n_outputs):
                    row[padded + j] = (<double *>tile.targets)[j * tile.ld + r]
                column_squares += dot(row, row, padded)
                target_squares += dot(row + padded, row + padded, tile.n_outputs)
        # A panel meets all the rows while it is in cache.
        for panel in range(old.n_panels):
            to, row = new + start_of(&old, panel), added + panel * SIDE
            old.kernels.rotate_in(old.values + start_of(&old, panel), sqrt(decay), to,
                                  old.n_blocks - panel, row)
            for r in range(1, tile.n_rows):
                old.kernels.rotate_in(to, 1, to, old.n_blocks - panel, row + r * length)
    return result, column_squares, target_squares


cdef void substitute_back(Factor *factor, double *sides, Py_ssize_t n_sides) noexcept nogil:
    """Multiply each of the padded vectors in `sides` by R⁻¹."""
    cdef Py_ssize_t panel, side
    for panel in range(factor.n_panels - 1, -1, -1):
        for side in range(n_sides):
            factor.kernels.substitute_back(
                factor.values + start_of(factor, panel), factor.n_panels - panel,
                sides + (side * factor.n_panels + panel) * SIDE,
            )


cdef void substitute_forward(Factor *factor, double *x) noexcept nogil:
    """Multiply the padded x by R⁻ᵀ."""
    cdef Py_ssize_t panel
    for panel in range(factor.n_panels):
        factor.kernels.substitute_forward(
            factor.values + start_of(factor, panel), factor.n_panels - panel, x + panel * SIDE
        )


cdef void solve_shifted(Factor *factor, bint intercept, double shift, double *x,
                        double *work) noexcept nogil:
    """Turn x from a column of QᵀT into the weights for a penalty that is greater by `shift`.

    With D marking the penalised columns, u = Rβ solves (I + shift·R⁻ᵀDR⁻¹)u = x. While the shift
    is a fraction of the penalty, that matrix is near I, and conjugate gradients need few steps.
    """
    cdef Py_ssize_t j, m = factor.n_panels * SIDE
    cdef double *residual = work
    cdef double *direction = work + m
    cdef double *weights = work + 2 * m
    cdef double *product = work + 3 * m
    cdef double step, before, squares = dot(x, x, m), enough = TOLERANCE * squares
    for j in range(m):
        residual[j] = direction[j] = x[j]
        x[j] = 0
    for _ in range(MOST_STEPS):
        if squares <= enough:
            return
        memcpy(weights, direction, m * sizeof(double))
        substitute_back(factor, weights, 1)
        for j in range(m):
            product[j] = shift * weights[j] if j >= intercept else 0
        substitute_forward(factor, product)
        add(1, direction, product, m)
        step = squares / dot(direction, product, m)
        add(step, weights, x, m)
        add(-step, product, residual, m)
        before, squares = squares, dot(residual, residual, m)
        for j in range(m):
            direction[j] = residual[j] + squares / before * direction[j]


def solve(const double[::1] panels, Py_ssize_t m, Py_ssize_t n_outputs, bint intercept,
          double shift):
    """Output weights of shape (m, outputs), for the factor's own penalty plus `shift`."""
    cdef Factor factor = bind(panels, m, n_outputs)
    cdef Py_ssize_t j, output, padded = factor.n_panels * SIDE
    # A shifted solve needs four more lines to work in.
    room = np.zeros((n_outputs + 4 if shift else n_outputs) * padded)
    result = np.empty((m, n_outputs))
    cdef double *lines = <double *>address_of(room)
    cdef double *work = lines + n_outputs * padded
    cdef double *coef = <double *>address_of(result)
    with nogil:
        for output in range(n_outputs):
            for j in range(m):
                lines[output * padded + j] = panels[place(&factor, j, padded + output)]
        if shift == 0:
            substitute_back(&factor, lines, n_outputs)
        else:
            for output in range(n_outputs):
                solve_shifted(&factor, intercept, shift, lines + output * padded, work)
        for output in range(n_outputs):
            for j in range(m):
                coef[j * n_outputs + output] = lines[output * padded + j]
    return result


def least_eigenvalue(const double[::1] panels, Py_ssize_t m, Py_ssize_t n_outputs):
    """An estimate from above for RᵀR, by one step of inverse iteration. NaN or 0 if singular."""
    cdef Factor factor = bind(panels, m, n_outputs)
    cdef double[::1] x = np.zeros(factor.n_panels * SIDE)
    cdef double along
    cdef Py_ssize_t j
    for j in range(m):
        x[j] = probe(j)
    substitute_forward(&factor, &x[0])
    along = dot(&x[0], &x[0], m)
    substitute_back(&factor, &x[0], 1)
    return along / dot(&x[0], &x[0], m)
