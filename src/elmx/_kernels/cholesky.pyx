"""Solves batches of normal equations, and says which answers can be trusted."""

import numpy as np

from libc.math cimport INFINITY, isfinite
from libc.string cimport memcpy
from scipy.linalg.cython_blas cimport dtrsv
from scipy.linalg.cython_lapack cimport dpotrf, dpotrs

from elmx._kernels.simd cimport blas_int


def solve(const double[:, :, ::1] grams, double alpha, bint intercept=False):
    """Ridge output weights from the sums of `sums.gram`. An intercept is not penalised.

    Returns them with an estimate of each system's condition number, as its trace over its
    smallest eigenvalue. That is infinite where the factorisation fails.
    """
    cdef blas_int m = grams.shape[2], k = grams.shape[1] - m, n_sides = k + 1, one = 1, info
    cdef Py_ssize_t layer, i, j
    if m < 1 or k < 1:
        raise ValueError("The sums need at least one column and one output.")
    coef_array = np.zeros((grams.shape[0], m, k))
    condition_array = np.full(grams.shape[0], INFINITY)
    cdef double[:, :, ::1] coef = coef_array
    cdef double[::1] condition = condition_array
    cdef double[:, ::1] work = np.empty((m + n_sides, m))
    cdef double trace, smallest, along, length
    with nogil:
        for layer in range(grams.shape[0]):
            memcpy(&work[0, 0], &grams[layer, 0, 0], <size_t>(m + k) * m * sizeof(double))
            trace = 0
            for i in range(m):
                if i >= intercept:
                    work[i, i] += alpha
                trace += work[i, i]
                work[m + k, i] = probe(i)
            if not isfinite(trace):
                continue
            dpotrf("U", &m, &work[0, 0], &m, &info)
            if info:
                continue
            if n_sides > 4:
                dpotrs("U", &m, &n_sides, &work[0, 0], &m, &work[m, 0], &m, &info)
            else:  # For so few, packing the factor would cost more than solving.
                for j in range(m, m + n_sides):
                    dtrsv("U", "T", "N", &m, &work[0, 0], &m, &work[j, 0], &one)
                    dtrsv("U", "N", "N", &m, &work[0, 0], &m, &work[j, 0], &one)

            # One step of inverse iteration, and every pivot, bound the smallest eigenvalue.
            along, length, smallest = 0, 0, trace
            for i in range(m):
                along += probe(i) * work[m + k, i]
                length += work[m + k, i] * work[m + k, i]
                smallest = min(smallest, work[i, i] * work[i, i])
                for j in range(k):
                    coef[layer, i, j] = work[m + j, i]
            if along > 0 and isfinite(length):
                condition[layer] = trace / min(smallest, along / length)
    return coef_array, condition_array
