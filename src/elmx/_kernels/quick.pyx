"""Fits and scores layers wholly in float32, each from its nodes to its error while in cache.

LAPACK spends most of its time on set-up at these widths, so the Cholesky factorisation is here.
"""

import numpy as np

cimport cython
from libc.math cimport INFINITY, NAN, isfinite, sqrt
from libc.string cimport memset

from elmx._kernels.cholesky cimport probe
from elmx._kernels.simd cimport ELMX_FAF, ELMX_VECTOR_BYTES
from elmx._kernels.tile cimport Tile

cdef enum:
    LANES = ELMX_VECTOR_BYTES // 4
    # The lines that `combine` holds in registers at once.
    BLOCK = 6

# A twin's pivot is only rounding, and far below this share of its sum of squares.
cdef double TWIN_PIVOT = 1e-4


@cython.final
cdef class TileFactor:
    """Sums and factorises the normal equations of a tile's layers, one layer at a time.

    There are m nodes, and n − m right sides: HᵀT, then the probe. With HᵀH = UᵀU, line j of
    `factor` is row j of U, followed by row j of U⁻ᵀ times the right sides.
    """

    cdef Tile tile
    cdef int m, n, layer
    cdef Py_ssize_t ld
    cdef double[:, :, ::1] sums
    cdef float *factor
    cdef float *solution
    cdef double trace

    def __init__(self, rows, layers):
        self.tile = Tile(rows, layers, False, True)
        if self.tile.n_rows == 0 or self.tile.n_outputs == 0:
            raise ValueError("A fit needs rows, with their targets.")
        self.m, self.layer = self.tile.n_columns, self.tile.n_layers - 1
        self.n = self.m + self.tile.n_outputs + 1
        self.ld = LANES * ((self.n + LANES - 1) // LANES | 1)
        self.factor = <float *>self.tile.allocate(self.m * self.ld)
        self.solution = <float *>self.tile.allocate(self.m)
        # Rows that make one tile finish each layer before the next, so one sum serves all.
        n_sums = 1 if self.tile.n_rows <= self.tile.capacity else self.tile.n_layers
        self.sums = np.empty((n_sums, self.n, self.m))

    cdef double *gram(self) noexcept nogil:
        return &self.sums[self.layer if self.sums.shape[0] > 1 else 0, 0, 0]

    cdef bint advance(self) noexcept nogil:
        """Go on until the sums of another `layer` are whole. False when all have been."""
        cdef Py_ssize_t j, size = <Py_ssize_t>(self.n - 1) * self.m
        while True:
            self.layer = (self.layer + 1) % self.tile.n_layers
            if self.layer == 0 and not self.tile.advance():
                return False
            if self.tile.start == 0:
                memset(self.gram(), 0, size * sizeof(double))
                for j in range(self.m):
                    self.gram()[size + j] = probe(j)
            self.tile.add_gram(self.layer, self.gram())
            if self.tile.start + self.tile.count == self.tile.n_rows:
                return True

    cdef bint has_twin(self, int node) noexcept nogil:
        """Whether an earlier node has the same weights or, where FAF is odd, their negatives.

        The clipping in a search makes such twins, and one of them spans what both do.
        """
        cdef Py_ssize_t other, i, m = self.m, n_weights = self.tile.n_features + 1
        if self.tile.explicit or self.tile.n_direct:
            return False
        cdef const float *theta = <const float *>self.tile.theta + self.layer * n_weights * m
        cdef bint same, opposite
        for other in range(node):
            same = True
            opposite = self.tile.activation.kind == ELMX_FAF and self.tile.activation.c == 0
            for i in range(n_weights):
                same &= theta[i * m + other] == theta[i * m + node]
                opposite &= theta[i * m + other] == -theta[i * m + node]
            if same or opposite:
                return True
        return False

    cdef double factorise(self, double alpha, double jitter) noexcept nogil:
        """Return the least pivot, or NaN after an overflow.

        Each node's penalty is `alpha`, plus `jitter` times its sum of squares. A node that
        rounding has left with nothing of its own is dropped. Without any penalty, so is a twin,
        which leaves the fit's outputs as the pseudo-inverse gives them.
        """
        cdef int block, first, last, start, m = self.m, n = self.n
        cdef Py_ssize_t i, j, r, ld = self.ld
        cdef const double *gram = self.gram()
        cdef const float *earlier
        cdef float *factor = self.factor
        cdef float *line
        cdef float multiple
        cdef double pivot, squares, least = INFINITY
        self.trace = 0
        memset(factor, 0, min(BLOCK, m) * ld * sizeof(float))
        for block in range((m + BLOCK - 1) // BLOCK):
            first = block * BLOCK
            last, start = min(first + BLOCK, m), first // LANES * LANES
            if first:
                self.tile.kernels.combine(
                    factor + first, 1, ld, last - first, first, factor + start,
                    factor + first * ld + start, (n + LANES - 1) // LANES * LANES - start, ld,
                )
            for j in range(first, last):
                line = factor + j * ld
                for r in range(j, n):
                    line[r] = <float>gram[r * m + j] - line[r]
                for i in range(first, j):
                    earlier = factor + i * ld
                    multiple = earlier[j]
                    for r in range(j, n):
                        line[r] -= multiple * earlier[r]
                squares = gram[j * m + j]
                line[j] += <float>(alpha + jitter * squares)
                pivot = line[j]
                if alpha == jitter == 0 and pivot < TWIN_PIVOT * squares and self.has_twin(j):
                    memset(line + j, 0, (n - j) * sizeof(float))
                    line[j] = 1
                    continue
                least = min(least, pivot)
                self.trace += squares + alpha
                multiple = <float>(1 / sqrt(pivot)) if pivot > jitter * squares / 2 else 0
                for r in range(j, n):
                    line[r] *= multiple
        return least if isfinite(self.trace) else NAN

    cdef double squares_of(self, int first, int last) noexcept nogil:
        """The sum of squares of these columns of `factor`."""
        cdef Py_ssize_t j, r
        cdef double total = 0
        for j in range(self.m):
            for r in range(first, last):
                total += <double>self.factor[j * self.ld + r] * self.factor[j * self.ld + r]
        return total

    cdef void substitute(self, int column) noexcept nogil:
        """Finish the solve for the right side in this column, into `solution`."""
        cdef Py_ssize_t j
        cdef const float *line
        for j in range(self.m - 1, -1, -1):
            line = self.factor + j * self.ld
            self.solution[j] = (
                line[column] - dot(line + j + 1, self.solution + j + 1, self.m - j - 1)
            ) / line[j]


cdef inline float dot(const float *a, const float *b, Py_ssize_t n) noexcept nogil:
    # Separate sums, because the compiler may not reorder one.
    cdef float[4] sums = [0, 0, 0, 0]
    cdef Py_ssize_t i, lane, odd = n % 4
    for i in range(n // 4):
        for lane in range(4):
            sums[lane] += a[odd + 4 * i + lane] * b[odd + 4 * i + lane]
    cdef float total = (sums[0] + sums[1]) + (sums[2] + sums[3])
    for i in range(odd):
        total += a[i] * b[i]
    return total


def explained_squares(rows, layers, double alpha):
    """For each layer, ‖T‖² less the least ‖T − Hβ‖² + alpha·‖β‖². NaN if the layer overflows.

    That is ‖U⁻ᵀHᵀT‖², so it needs neither β nor a second pass. A jitter of 1e-5 covers
    float32's rounding, so that any layer gets an answer.
    """
    cdef TileFactor system = TileFactor(rows, layers)
    result = np.full(len(layers), np.nan)
    cdef double[::1] explained = result
    with nogil:
        while system.advance():
            if isfinite(system.factorise(alpha, 1e-5)):
                explained[system.layer] = system.squares_of(system.m, system.n - 1)
    return result


def fit(rows, layers, double alpha):
    """Ridge output weights in float32, and condition numbers as `cholesky.solve` gives them."""
    cdef TileFactor system = TileFactor(rows, layers)
    cdef int i, j, m = system.m, n = system.n
    coef_array = np.zeros((len(layers), m, n - m - 1), np.float32)
    condition_array = np.full(len(layers), np.inf)
    cdef float[:, :, ::1] coef = coef_array
    cdef double[::1] condition = condition_array
    cdef double least, length
    with nogil:
        while system.advance():
            least = system.factorise(alpha, 0)
            if not least > 0:
                continue
            for j in range(m, n - 1):
                system.substitute(j)
                for i in range(m):
                    coef[system.layer, i, j - m] = system.solution[i]
            system.substitute(n - 1)
            length = dot(system.solution, system.solution, m)
            if 0 < length < INFINITY:
                least = min(least, system.squares_of(n - 1, n) / length)
                condition[system.layer] = system.trace / least
    return coef_array, condition_array
