"""Ridge fits of a sparse hidden matrix H, `N_FITS` at a time, on different weights of the rows.

H is a float32 CSR matrix with int32 indices. Every array has a last axis for the fits.
"""

import numpy as np

cimport cython
from libc.string cimport memcpy, memset

from elmx._kernels.auto.nodes cimport aligned
from elmx._kernels.simd cimport ELMX_FITS, active_kernels, elmx_kernels

N_FITS = ELMX_FITS


@cython.final
cdef class SparseFits:
    cdef elmx_kernels kernels
    cdef const int[::1] starts, nodes
    cdef const float[::1] values
    cdef Py_ssize_t n, m

    def __init__(self, hidden):
        hidden.check_format()
        if not hidden.nnz:
            raise ValueError("The hidden matrix has no entries.")
        self.kernels = active_kernels(True)
        self.starts, self.nodes, self.values = hidden.indptr, hidden.indices, hidden.data
        self.n, self.m = hidden.shape

    cdef void require(self, const float[:, ::1] array, Py_ssize_t length) except *:
        if array is None or array.shape[0] != length or array.shape[1] != ELMX_FITS:
            raise ValueError("An array does not match the hidden matrix.")

    def outputs(self, const float[:, ::1] coef):
        """``H @ coef``."""
        self.require(coef, self.m)
        result = np.empty((self.n, ELMX_FITS), np.float32)
        cdef float[:, ::1] rows = result
        with nogil:
            self.kernels.sparse_product(&self.starts[0], &self.nodes[0], &self.values[0], self.n,
                                        &coef[0, 0], NULL, &rows[0, 0], NULL)
        return result

    def totals(self, const float[:, ::1] factors, const float[::1] values=None):
        """``H.T @ factors``. `values` can stand in for H's entries."""
        self.require(factors, self.n)
        values = self.values if values is None else values
        if values.shape[0] != self.values.shape[0]:
            raise ValueError("There must be one value for each entry.")
        result = np.zeros((self.m, ELMX_FITS), np.float32)
        cdef float[:, ::1] sums = result
        with nogil:
            self.kernels.sparse_product(&self.starts[0], &self.nodes[0], &values[0], self.n, NULL,
                                        &factors[0, 0], NULL, &sums[0, 0])
        return result

    def solve(self, const float[:, ::1] hessians, const float[:, ::1] rhs,
              const float[:, ::1] preconditioner, float alpha, int n_steps, double tol):
        """Solve ``(HᵀDH + alpha·I) x = rhs`` by conjugate gradients, D being the Hessians.

        x stays 0 where the diagonal `preconditioner` is. It stops after `n_steps`, or once each
        fit's residual has fallen to the share `tol`.
        """
        self.require(hessians, self.n)
        self.require(rhs, self.m)
        self.require(preconditioner, self.m)
        cdef Py_ssize_t size = self.m * ELMX_FITS
        cdef int f, _step
        cdef bint done
        result = np.zeros((self.m, ELMX_FITS), np.float32)
        cdef float[:, ::1] solution = result
        cdef float[::1] work = aligned(3 * size)
        cdef float *residual = &work[0]
        cdef float *direction = &work[size]
        cdef float *product = &work[2 * size]
        cdef const float *scale = &preconditioner[0, 0]
        cdef float[ELMX_FITS] first, norm, before, step
        with nogil:
            memcpy(residual, &rhs[0, 0], size * sizeof(float))
            memset(direction, 0, 2 * size * sizeof(float))
            memset(step, 0, sizeof(step))
            self.kernels.descend(step, direction, product, scale, self.m, &solution[0, 0], residual,
                                 norm)
            memcpy(first, norm, sizeof(norm))
            for _step in range(n_steps):
                self.kernels.redirect(step, residual, scale, alpha, self.m, direction, product)
                self.kernels.sparse_product(&self.starts[0], &self.nodes[0], &self.values[0],
                                            self.n, direction, &hessians[0, 0], NULL, product)
                self.kernels.dots(direction, product, self.m, step)
                for f in range(ELMX_FITS):
                    before[f], step[f] = norm[f], norm[f] / step[f] if step[f] > 0 else 0
                self.kernels.descend(step, direction, product, scale, self.m, &solution[0, 0],
                                     residual, norm)
                done = True
                for f in range(ELMX_FITS):
                    step[f] = norm[f] / before[f] if before[f] > 0 else 0
                    done = done and norm[f] <= tol * tol * first[f]
                if done:
                    break
        return result
