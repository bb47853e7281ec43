"""The two summaries of a table that determine output weights. Both add up over rows.

Each has shape (layers, columns + outputs, columns): a lower triangle, then a row per output.
"""

import numpy as np

from scipy.linalg.cython_lapack cimport dtpmqrt, dtpqrt

from libc.string cimport memcpy

from elmx._kernels.simd cimport blas_int
from elmx._kernels.tile cimport Tile


def gram(rows, layers, bint intercept=False, bint single=False):
    """HᵀH above TᵀH. Entries above the diagonal mean nothing."""
    cdef Tile tile = Tile(rows, layers, intercept, single)
    cdef int layer, m = tile.n_columns
    result = np.zeros((tile.n_layers, m + tile.n_outputs, m))
    cdef double[:, :, ::1] sums = result
    with nogil:
        while tile.advance():
            for layer in range(tile.n_layers):
                tile.add_gram(layer, &sums[layer, 0, 0])
    return result


def r_factor(rows, layers, bint intercept=False):
    """Rᵀ above TᵀQ, where H = QR. Unlike `gram`, it does not square the condition number."""
    cdef Tile tile = Tile(rows, layers, intercept)
    cdef int layer, m = tile.n_columns, k = tile.n_outputs
    result = np.zeros((tile.n_layers, m + k, m))
    cdef double[:, :, ::1] factors = result
    cdef double *targets = <double *>tile.allocate(k * tile.ld)
    cdef double *work = <double *>tile.allocate(work_size(m, k))
    with nogil:
        while tile.advance():
            for layer in range(tile.n_layers):
                tile.fill_columns(layer)
                memcpy(targets, tile.targets, k * tile.ld * sizeof(double))
                absorb(&factors[layer, 0, 0], m, k, <double *>tile.columns, targets, tile.count,
                       tile.ld, False, work)
    return result


def merge_r_factors(double[:, :, ::1] factors_out, other):
    """Make `factors_out` the R factor of its own rows and those behind `other`."""
    cdef double[:, :, ::1] spent = np.array(other, order="C")
    cdef int layer, m = factors_out.shape[2], k = factors_out.shape[1] - m
    if other.shape != (factors_out.shape[0], m + k, m) or k < 0:
        raise ValueError("The R factors differ in shape.")
    cdef double[::1] work = np.empty(work_size(m, k))
    with nogil:
        for layer in range(spent.shape[0]):
            absorb(&factors_out[layer, 0, 0], m, k, &spent[layer, 0, 0],
                   &spent[layer, 0, 0] + <Py_ssize_t>m * m, m, m, True, &work[0])


cdef inline int block_size(int m) noexcept nogil:
    return min(m, 4 if m < 64 else 8 if m < 256 else 16)


cdef Py_ssize_t work_size(int m, int k) noexcept nogil:
    return <Py_ssize_t>block_size(m) * (m + max(m, k))


cdef void absorb(double *factor, blas_int m, blas_int k, double *columns, double *targets,
                 blas_int n, blas_int ld, bint triangular, double *work) noexcept nogil:
    """Fold n more rows into a factor. The columns and targets are overwritten."""
    cdef blas_int info, block = block_size(m), trapezoid = n if triangular else 0
    cdef double *reflectors = work
    work += <Py_ssize_t>block * m
    dtpqrt(&n, &m, &trapezoid, &block, factor, &m, columns, &ld, reflectors, &block, work, &info)
    if k:
        dtpmqrt("L", "T", &n, &k, &m, &trapezoid, &block, columns, &ld, reflectors, &block,
                factor + <Py_ssize_t>m * m, &m, targets, &ld, work, &info)
