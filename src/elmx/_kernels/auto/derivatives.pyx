"""The log loss's derivatives, and a sample of the rows by the size of any loss's.

Each is one call without the GIL, where NumPy would take it back dozens of times for each block.
Arrays have shape (outputs, rows), and only the rows from `start` to `stop` are touched.
"""

import numpy as np

from libc.math cimport sqrtf

from elmx._kernels.simd cimport ELMX_NODE_ROWS, active_kernels


def log_loss(const float[:, ::1] y not None, const float[:, ::1] scores not None,
             const float[::1] weights not None, Py_ssize_t start, Py_ssize_t stop,
             float[:, ::1] gradients_out not None, float[:, ::1] hessians_out):
    """The weighted gradients and, unless that array is None, the Hessians' diagonals."""
    cdef Py_ssize_t k = y.shape[0], n = y.shape[1]
    cdef float *hessians = NULL
    if not (0 <= start < stop <= n == scores.shape[1] == gradients_out.shape[1] == weights.shape[0]
            and 0 < k == scores.shape[0] == gradients_out.shape[0] and stop - start < 2**31
            and (hessians_out is None or (hessians_out.shape[0], hessians_out.shape[1]) == (k, n))):
        raise ValueError("The arrays do not match each other.")
    if hessians_out is not None:
        hessians = &hessians_out[0, start]
    with nogil:
        active_kernels(True).log_loss(k, &scores[0, start], &y[0, start], &weights[start],
                                      stop - start, n, &gradients_out[0, start], hessians)


def draw_rows(const float[:, ::1] inputs not None, const float[:, ::1] gradients not None,
              const float[:, ::1] hessians not None, Py_ssize_t start, Py_ssize_t stop,
              Py_ssize_t count, float balance, double offset):
    """The inputs, gradients and Hessians of up to `count` rows, weighted to stand for them all.

    A row's chance follows ``sqrt(Σg² + c·Σh)``, where c makes the second term's sum `balance`
    times the first's. The sample is systematic, from an `offset` in [0, 1). Rows of no weight fill
    it up to a multiple of 64.
    """
    cdef Py_ssize_t j, r, n_drawn = 0, span = stop - start
    cdef double running = offset
    cdef float factor, proba
    if not (0 <= start < stop <= inputs.shape[1] == gradients.shape[1] == hessians.shape[1]
            and count > 0 and 0 <= offset < 1):
        raise ValueError("The arrays do not match each other.")
    cdef float[::1] need = np.zeros(span, np.float32), curvature = np.zeros(span, np.float32)
    cdef Py_ssize_t[::1] rows = np.empty(span, np.intp)
    with nogil:
        for j in range(gradients.shape[0]):
            for r in range(span):
                need[r] += gradients[j, start + r] * gradients[j, start + r]
        for j in range(hessians.shape[0]):
            for r in range(span):
                curvature[r] += hessians[j, start + r]
        factor = balance * total(&need[0], span) / (total(&curvature[0], span) + 1e-30)
        for r in range(span):
            need[r] = sqrtf(need[r] + factor * curvature[r]) + <float>1e-15
        factor = count / total(&need[0], span)
        for r in range(span):
            proba = min(need[r] * factor, 1)
            running += proba
            rows[n_drawn], curvature[n_drawn] = start + r, proba
            n_drawn += running >= n_drawn + 1
    # Chances that add up to under 1 can draw no row. The last one looked at then stands in.
    n_drawn = max(n_drawn, 1)
    return (gathered(inputs, rows[:n_drawn], None), gathered(gradients, rows[:n_drawn], curvature),
            gathered(hessians, rows[:n_drawn], curvature))


cdef double total(const float *values, Py_ssize_t n) noexcept nogil:
    cdef double a = 0, b = 0, c = 0, d = 0
    cdef Py_ssize_t r
    for r in range(n // 4):
        a += values[4 * r]
        b += values[4 * r + 1]
        c += values[4 * r + 2]
        d += values[4 * r + 3]
    for r in range(n - n % 4, n):
        a += values[r]
    return (a + b) + (c + d)


cdef gathered(const float[:, ::1] lines, const Py_ssize_t[::1] rows, const float[::1] divisors):
    cdef Py_ssize_t j, r, n = rows.shape[0]
    cdef bint divide = divisors is not None
    cdef const float *line
    cdef float *taken
    result = np.empty((lines.shape[0], n + (ELMX_NODE_ROWS - 1) - (n - 1) % ELMX_NODE_ROWS), "f4")
    cdef float[:, ::1] out = result
    with nogil:
        for j in range(lines.shape[0]):
            line, taken = &lines[j, 0], &out[j, 0]
            for r in range(n):
                taken[r] = line[rows[r]]
            for r in range(n if divide else 0):
                taken[r] /= divisors[r]
            for r in range(n, out.shape[1]):
                taken[r] = 0 if divide else taken[r - n]
    return result
