"""A float32 Cholesky factor.

The factor U, with A = UᵀU, is kept in contiguous panels of columns. Factoring and solving then
both come down to the tile products, whatever BLAS is installed.
"""

import numpy as np

cimport cython
from libc.math cimport sqrt
from libc.string cimport memcpy, memset

from elmx._kernels.auto.nodes cimport aligned
from elmx._kernels.simd cimport active_kernels, elmx_kernels

cdef enum:
    PANEL = 64
    # So much of both operands stays in the nearer caches.
    DEPTH = 64
    # The lines that one block of the tile product holds in registers.
    STEP = 6


cdef float[::1] aligned_zeros(Py_ssize_t n_values):
    cdef float[::1] values = aligned(n_values)
    memset(&values[0], 0, n_values * sizeof(float))
    return values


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
    """Factors ``base + diag(ridge)``, reading only the upper triangle.

    Raises `LinAlgError` if the sum is not positive definite.
    """

    cdef elmx_kernels kernels
    cdef float[::1] values
    cdef Py_ssize_t m, n_panels

    def __init__(self, const float[:, ::1] base not None, const double[::1] ridge not None):
        cdef Py_ssize_t i, j, c, first, m = base.shape[0]
        cdef bint definite = True
        cdef float *panel
        if not 0 < m == base.shape[1] == ridge.shape[0]:
            raise ValueError("The matrix must be square, with a ridge of its size.")
        self.kernels, self.m, self.n_panels = active_kernels(True), m, (m + PANEL - 1) // PANEL
        self.values = aligned_zeros(PANEL * PANEL * self.n_panels * (self.n_panels + 1) // 2)
        cdef float[::1] work = aligned_zeros(PANEL * PANEL)
        with nogil:
            for j in range(self.n_panels):
                panel, first = self.panel(j), j * PANEL
                for i in range(min(first + PANEL, m)):
                    for c in range(max(i - first, 0), min(PANEL, m - first)):
                        panel[i * PANEL + c] = base[i, first + c]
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

    cdef void substitute(self, float *x, int k, Py_ssize_t size, const Py_ssize_t *leading,
                         float *work, double *sums) noexcept nogil:
        """Apply U⁻ᵀ and then U⁻¹ to k lines of `size` values."""
        cdef Py_ssize_t i, j, r, c, first
        cdef const float *row
        cdef float *own
        cdef float value
        for j in range(self.n_panels):
            first = j * PANEL
            if first:
                self.kernels.combine(x, size, 1, k, first, self.panel(j), work, PANEL, PANEL)
            for i in range(k):
                own = x + i * size + first
                if first:
                    subtract(own, work + i * PANEL, PANEL)
                for r in range(PANEL):
                    row = self.panel(j) + (first + r) * PANEL
                    value = own[r] / row[r] if first + r < leading[i] else 0
                    for c in range(PANEL):
                        own[c] -= value * row[c]
                    own[r] = value
        for j in range(self.n_panels - 1, -1, -1):
            first = j * PANEL
            for i in range(k):
                own = x + i * size + first
                for r in range(PANEL - 1, -1, -1):
                    row = self.panel(j) + first * PANEL + r
                    own[r] /= row[r * PANEL]
                    for c in range(r):
                        own[c] -= own[r] * row[c * PANEL]
                memcpy(work + i * PANEL, own, PANEL * sizeof(float))
            if not first:
                break
            memset(sums, 0, k * first * sizeof(double))
            self.kernels.cross(work, k, self.panel(j), first, PANEL, PANEL, sums, first)
            for i in range(k):
                for c in range(first):
                    x[i * size + c] -= sums[i * first + c]

    def solve(self, rhs, leading=None):
        """The solution for each column of `rhs`.

        With `leading`, a count for each column, only so many of the first equations and unknowns
        take part. The factor of a leading block is the leading block of the factor.
        """
        cdef Py_ssize_t size = self.n_panels * PANEL
        if rhs.ndim != 2 or len(rhs) != self.m or not rhs.size:
            raise ValueError("The right-hand sides do not match the matrix.")
        cdef int k = rhs.shape[1]
        cdef const Py_ssize_t[::1] counts = np.full(k, self.m if leading is None else leading)
        result = np.zeros((k, size), np.float32)
        result[:, :self.m] = rhs.T
        cdef float[:, ::1] x = result
        cdef float[::1] work = aligned(k * PANEL)
        cdef double[::1] sums = np.empty(k * size)
        with nogil:
            self.substitute(&x[0, 0], k, size, &counts[0], &work[0], &sums[0])
        return np.array(result[:, :self.m].T, np.float64, order="C")
