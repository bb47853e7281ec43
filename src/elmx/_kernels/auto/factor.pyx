"""A float32 Cholesky factor, and what leave-one-out needs from it.

The factor U, with A = UᵀU, is kept in contiguous panels of columns. Factoring and solving then
both come down to one substitution on the tile product, whatever BLAS is installed.
"""

import numpy as np

cimport cython
from libc.math cimport sqrt
from libc.string cimport memset

from elmx._kernels.simd cimport active_kernels, elmx_kernels

cdef enum:
    PANEL = 64
    LANES = 16
    # So much of both operands stays in the nearer caches.
    DEPTH = 64
    # The lines that one block of the tile product holds in registers.
    STEP = 6


cdef float[::1] aligned_zeros(Py_ssize_t n_values):
    cdef float[::1] room = np.zeros(n_values + LANES, np.float32)
    return room[(-<size_t>&room[0]) % 64 // 4:]


cdef inline void subtract(float *values, const float *amounts, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        values[i] -= amounts[i]


cdef inline void divide_line(float *line, float divisor) noexcept nogil:
    cdef float factor = 1 / divisor, value
    cdef int c
    for c in range(PANEL):
        value = line[c] * factor
        # Products of smaller values would be subnormal, which is slow.
        line[c] = value if value * value > 1e-30 else 0


@cython.final
cdef class Factor:
    """Factors ``base + alpha · penalty + diag(ridge)``, reading only the upper triangles.

    `penalty` may be None. Raises `LinAlgError` if the sum is not positive definite.
    """

    cdef elmx_kernels kernels
    cdef float[::1] values
    cdef Py_ssize_t m, n_panels

    def __init__(self, const float[:, ::1] base not None, const float[:, ::1] penalty,
                 float alpha, const double[::1] ridge not None):
        cdef Py_ssize_t i, j, c, first, m = base.shape[0]
        cdef bint penalised = penalty is not None, definite = True
        cdef float *panel
        if not (0 < m == base.shape[1] == ridge.shape[0]
                and (not penalised or m == penalty.shape[0] == penalty.shape[1])):
            raise ValueError("The matrices must be square and of one size.")
        self.kernels, self.m, self.n_panels = active_kernels(True), m, (m + PANEL - 1) // PANEL
        self.values = aligned_zeros(PANEL * PANEL * self.n_panels * (self.n_panels + 1) // 2)
        cdef float[::1] work = aligned_zeros(PANEL * PANEL)
        with nogil:
            for j in range(self.n_panels):
                panel, first = self.panel(j), j * PANEL
                for i in range(min(first + PANEL, m)):
                    for c in range(max(i - first, 0), min(PANEL, m - first)):
                        panel[i * PANEL + c] = base[i, first + c]
                    if penalised:
                        for c in range(max(i - first, 0), min(PANEL, m - first)):
                            panel[i * PANEL + c] += alpha * penalty[i, first + c]
                # The last panel is filled out with the identity.
                for c in range(PANEL):
                    panel[(first + c) * PANEL + c] += ridge[first + c] if first + c < m else 1
                self.forward(panel, 0, j, PANEL, &work[0])
                definite = self.finish_panel(j, &work[0])
                if not definite:
                    break
        if not definite:
            raise np.linalg.LinAlgError("The matrix is not positive definite.")

    cdef inline float *panel(self, Py_ssize_t j) noexcept nogil:
        """Columns j·PANEL onwards, as one line per row down to the diagonal block's last."""
        return &self.values[PANEL * PANEL * j * (j + 1) // 2]

    cdef inline void eliminate(self, const float *columns, int count, Py_ssize_t depth,
                               float *lines, int n, float *work) noexcept nogil:
        """Take from the `count` lines after the first `depth` what those explain."""
        cdef Py_ssize_t done = 0
        while done < depth:
            self.kernels.combine(columns + done * PANEL, 1, PANEL, count, min(DEPTH, depth - done),
                                 lines + done * PANEL, work, n, PANEL)
            subtract(lines + depth * PANEL, work, count * PANEL)
            done += DEPTH

    cdef void forward(self, float *lines, Py_ssize_t start, Py_ssize_t stop, int n,
                      float *work) noexcept nogil:
        """Apply U⁻ᵀ to n columns, over blocks `start` to `stop`. Those before must be zero."""
        cdef Py_ssize_t j, r, top, block = PANEL * PANEL
        cdef const float *diagonal
        for j in range(start, stop):
            self.eliminate(self.panel(j) + start * block, PANEL, (j - start) * PANEL,
                           lines + start * block, n, work)
            diagonal = self.panel(j) + j * block
            for r in range(PANEL):
                top = r - r % STEP
                if r == top:
                    self.eliminate(diagonal + r, min(STEP, PANEL - r), r, lines + j * block, n,
                                   work)
                self.eliminate(diagonal + top * PANEL + r, 1, r - top,
                               lines + j * block + top * PANEL, n, work)
                divide_line(lines + j * block + r * PANEL, diagonal[r * PANEL + r])

    cdef bint finish_panel(self, Py_ssize_t j, float *work) noexcept nogil:
        cdef float *diagonal = self.panel(j) + j * PANEL * PANEL
        cdef float *line
        cdef Py_ssize_t r
        self.eliminate(self.panel(j), PANEL, j * PANEL, self.panel(j), PANEL, work)
        for r in range(PANEL):
            line = diagonal + r * PANEL
            self.eliminate(diagonal + r, 1, r, diagonal, PANEL, work)
            if not line[r] > 1e-29:
                return False
            memset(line, 0, r * sizeof(float))
            divide_line(line, sqrt(line[r]))
        return True

    cdef void backward(self, float *lines, int n, float *work) noexcept nogil:
        """Apply U⁻¹ to n columns."""
        cdef Py_ssize_t i, j, r, block = PANEL * PANEL
        cdef const float *row
        cdef float *line
        for j in range(self.n_panels - 1, -1, -1):
            for r in range(PANEL - 1, -1, -1):
                row, line = self.panel(j) + j * block + r * PANEL, lines + j * block + r * PANEL
                if r < PANEL - 1:
                    self.kernels.combine(row + r + 1, PANEL, 1, 1, PANEL - 1 - r, line + PANEL,
                                         work, n, PANEL)
                    subtract(line, work, n)
                divide_line(line, row[r])
            for i in range(j):
                self.kernels.combine(self.panel(j) + i * block, PANEL, 1, PANEL, PANEL,
                                     lines + j * block, work, n, PANEL)
                subtract(lines + i * block, work, block)

    cdef tuple scratch(self):
        """A panel's worth of zeroed lines, as an array, and work space."""
        size = self.n_panels * PANEL * PANEL
        lines = np.asarray(aligned_zeros(size))[:size]
        return lines.reshape(-1, PANEL), aligned_zeros(PANEL * PANEL)

    def solve(self, rhs):
        """The solution for each column of `rhs`."""
        cdef float[:, ::1] lines
        cdef float[::1] work
        cdef int count, n
        if rhs.ndim != 2 or len(rhs) != self.m:
            raise ValueError("The right-hand sides do not match the matrix.")
        result = np.empty(rhs.shape)
        for first in range(0, rhs.shape[1], PANEL):
            count = min(PANEL, rhs.shape[1] - first)
            n = (count + LANES - 1) // LANES * LANES
            solved, work = self.scratch()
            solved[:self.m, :count], lines = rhs[:, first:first + count], solved
            with nogil:
                self.forward(&lines[0, 0], 0, self.n_panels, n, &work[0])
                self.backward(&lines[0, 0], n, &work[0])
            result[:, first:first + count] = solved[:self.m, :count]
        return result

    def quadratic_forms(self, const float[:, ::1] columns not None):
        """hᵀA⁻¹h for each column h."""
        cdef float[:, ::1] lines
        cdef float[::1] work
        cdef Py_ssize_t i, c, part, n = columns.shape[1], n_parts = (n + PANEL - 1) // PANEL
        if columns.shape[0] != self.m:
            raise ValueError("The columns do not match the matrix.")
        lines, work = self.scratch()
        result = np.zeros(n_parts * PANEL)
        cdef double[::1] norms = result
        with nogil:
            for part in range(n_parts):
                memset(&lines[0, 0], 0, lines.shape[0] * PANEL * sizeof(float))
                for i in range(self.m):
                    for c in range(min(PANEL, n - part * PANEL)):
                        lines[i, c] = columns[i, part * PANEL + c]
                self.forward(&lines[0, 0], 0, self.n_panels, PANEL, &work[0])
                add_squares(&lines[0, 0], self.m, &norms[part * PANEL])
        return result[:n]

    def inverse_diagonal(self, Py_ssize_t count):
        """The last `count` entries of the diagonal of A⁻¹, which need only the factor's corner."""
        cdef float[:, ::1] lines
        cdef float[::1] work
        cdef Py_ssize_t j, c, first
        if not 0 < count <= self.m:
            raise ValueError("The count must be between 1 and the size of the matrix.")
        lines, work = self.scratch()
        result = np.zeros(self.n_panels * PANEL)
        cdef double[::1] norms = result
        with nogil:
            for j in range((self.m - count) // PANEL, self.n_panels):
                first = j * PANEL
                memset(&lines[first, 0], 0, (lines.shape[0] - first) * PANEL * sizeof(float))
                for c in range(PANEL):
                    lines[first + c, c] = 1
                self.forward(&lines[0, 0], j, self.n_panels, PANEL, &work[0])
                add_squares(&lines[first, 0], self.m - first, &norms[first])
        return result[self.m - count:self.m]


cdef void add_squares(const float *lines, Py_ssize_t m, double *norms_out) noexcept nogil:
    cdef Py_ssize_t i, c
    for i in range(m):
        for c in range(PANEL):
            norms_out[c] += <double>lines[i * PANEL + c] * lines[i * PANEL + c]
