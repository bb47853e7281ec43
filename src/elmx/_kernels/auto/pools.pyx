"""Pools of neighbouring rows, and the sums for radial nodes that are centred on their means."""

import numpy as np

from libc.math cimport fabsf
from scipy.linalg.cython_blas cimport ssyrk, strsm
from scipy.linalg.cython_lapack cimport spotrf


cdef void measure(const float[:, ::1] points, Py_ssize_t row, Py_ssize_t count,
                  float *distances) noexcept nogil:
    """Add the Manhattan distances from this row to the `count` rows after it."""
    cdef Py_ssize_t j, r
    cdef const float *line
    cdef float own
    for j in range(points.shape[0]):
        line, own = &points[j, row] + 1, points[j, row]
        for r in range(count):
            distances[r] += fabsf(line[r] - own)


def nearest_pools(const float[:, ::1] points not None, Py_ssize_t size, Py_ssize_t window):
    """Numbers each row's pool, for points of shape (inputs, rows), in which near rows lie close.

    In turn, each free row takes the nearest free ones among the next `window`, until its pool has
    `size`. Rows left over at the end join the last pool. With too few for any, they get −1.
    """
    cdef Py_ssize_t row, r, best, count, n = points.shape[1], n_pools = 0
    if size < 1:
        raise ValueError("A pool needs a row.")
    result = np.full(n, -1, np.intp)
    cdef Py_ssize_t[::1] pools = result
    cdef float[::1] distances = np.empty(n + 1, np.float32)
    cdef Py_ssize_t n_free
    with nogil:
        for row in range(n):
            if pools[row] >= 0:
                continue
            if n_pools == n // size:
                pools[row] = n_pools - 1
                continue
            count = n_free = 0
            while row + 1 + count < n and (count < window or n_free < size - 1):
                distances[count] = 0
                n_free += pools[row + 1 + count] < 0
                count += 1
            measure(points, row, count, &distances[0])
            pools[row] = n_pools
            for _ in range(size - 1):
                best = -1
                for r in range(count):
                    if pools[row + 1 + r] < 0 and (best < 0 or distances[r] < distances[best]):
                        best = r
                pools[row + 1 + best] = n_pools
            n_pools += 1
    return result


def cholesky(const float[:, ::1] kernel not None, float ridge):
    """L in the lower triangle, where L Lᵀ is ``kernel + ridge * I``. Raises `LinAlgError`."""
    cdef int i, info, m = kernel.shape[0]
    if not 0 < m == kernel.shape[1]:
        raise ValueError("The kernel must be square.")
    result = np.array(kernel)
    cdef float[:, ::1] factor = result
    with nogil:
        for i in range(m):
            factor[i, i] += ridge
        spotrf("U", &m, &factor[0, 0], &m, &info)
    if info:
        raise np.linalg.LinAlgError("The kernel is not positive definite.")
    return result


def divide(const float[:, ::1] factor not None, float[:, ::1] lines_out not None, bint transposed):
    """Apply L⁻¹, or L⁻ᵀ, in place. With fewer lines than L has, its leading block serves."""
    cdef int m = lines_out.shape[0], n = lines_out.shape[1], stride = factor.shape[0]
    cdef float one = 1
    cdef char *form = b"T" if transposed else b"N"
    if not m <= stride == factor.shape[1]:
        raise ValueError("The lines do not match the factor.")
    if m and n:
        with nogil:
            strsm("R", "U", form, "N", &n, &m, &one, <float *>&factor[0, 0], &stride,
                  &lines_out[0, 0], &n)


def add_gram(const float[:, ::1] lines not None, int start, int stop,
             float[:, ::1] gram_out not None):
    """Add the products of the lines, over these rows, to the upper triangle."""
    cdef int m = lines.shape[0], stride = lines.shape[1], count = stop - start
    cdef float one = 1
    if not (0 <= start <= stop <= stride and m == gram_out.shape[0] == gram_out.shape[1]):
        raise ValueError("The rows or the Gram matrix do not match the lines.")
    if m and count:
        with nogil:
            ssyrk("L", "T", &m, &count, &one, <float *>&lines[0, start], &stride, &one,
                  &gram_out[0, 0], &m)
