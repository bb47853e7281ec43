"""Ranks the columns of a least-squares problem by forward selection."""

import numpy as np

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport copysign, sqrt
from scipy.linalg.cython_blas cimport daxpy, ddot, dgemm, dswap

from elmx._kernels.simd cimport blas_int


def forward_selection(columns, targets, double least_squares):
    """Take in turn the column that lowers the squared error most, given those before it.

    `columns` is square, with a column in each line, and `targets` has a line for each output.
    Returns the order, with R and QᵀT for the columns in that order. A column that adds no more
    than `least_squares` of its own to the chosen ones is left out.
    """
    work_array = np.array(np.vstack([columns, targets]), np.float64, order="C")
    order_array = np.arange(len(columns))
    cdef double[:, ::1] work = work_array
    cdef Py_ssize_t[::1] order = order_array
    cdef blas_int m = work.shape[1], k = len(targets), left, one = 1
    if len(columns) != m or m < 1 or k < 1:
        raise ValueError("The columns must form a square, beside at least one output.")
    cdef double[:, ::1] cross = np.empty((m, k))
    cdef double[::1] squares = np.einsum("jr,jr->j", work_array[:m], work_array[:m])
    cdef double gain, best_gain, pivot, multiple, unit = 1, zero = 0
    cdef Py_ssize_t j, best, rank = 0
    cdef double *reflector
    while rank < m:
        PyErr_CheckSignals()
        with nogil:
            # From `rank` on, each line holds what the chosen columns leave unexplained.
            left, best, best_gain = m - rank, -1, -1
            dgemm("T", "N", &k, &left, &left, &unit, &work[m, rank], &m, &work[rank, rank], &m,
                  &zero, &cross[rank, 0], &k)
            for j in range(rank, m):
                gain = ddot(&k, &cross[j, 0], &one, &cross[j, 0], &one) / squares[j]
                if squares[j] > least_squares and gain > best_gain:
                    best, best_gain = j, gain
            if best < 0:
                break
            dswap(&m, &work[rank, 0], &one, &work[best, 0], &one)
            order[rank], order[best] = order[best], order[rank]

            # The Householder reflection that leaves the chosen column one entry.
            reflector = &work[rank, rank]
            pivot = -copysign(sqrt(squares[best]), reflector[0])
            reflector[0] -= pivot
            for j in range(rank + 1, m + k):
                multiple = ddot(&left, reflector, &one, &work[j, rank], &one)
                multiple /= pivot * reflector[0]
                daxpy(&left, &multiple, reflector, &one, &work[j, rank], &one)
            reflector[0] = pivot
            rank, left = rank + 1, left - 1
            for j in range(rank, m):
                squares[j] = ddot(&left, &work[j, rank], &one, &work[j, rank], &one)
    return order_array[:rank], np.triu(work_array[:rank, :rank].T), work_array[m:, :rank].T
