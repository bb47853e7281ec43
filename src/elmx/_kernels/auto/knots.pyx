"""Piecewise-linear maps: from values to positions among a column's knots, and on to levels."""

import numpy as np


def positions(const double[:, :] X, const double[:, ::1] knots, const int[::1] n_knots):
    """Each value's fractional index among its column's knots, clamped to their range."""
    cdef Py_ssize_t j, r, low, size, half
    cdef const double *line
    cdef double x
    counts = np.asarray(n_knots)
    if not (X.shape[1] == knots.shape[0] == n_knots.shape[0]
            and 1 <= counts.min() and counts.max() <= knots.shape[1]):
        raise ValueError("The knots do not match the columns.")
    result = np.zeros((X.shape[1], X.shape[0]), np.float32)
    cdef float[:, ::1] lines = result
    with nogil:
        for j in range(X.shape[1]):
            if n_knots[j] == 1:
                continue
            line = &knots[j, 0]
            for r in range(X.shape[0]):
                x = min(max(X[r, j], line[0]), line[n_knots[j] - 1])
                low, size = 0, n_knots[j] - 1
                while size > 1:
                    half = size // 2
                    low += half * (line[low + half] <= x)
                    size -= half
                lines[j, r] = low + (x - line[low]) / (line[low + 1] - line[low])
    return result


def interpolate(const float[:, :] X_binned, const int[::1] inputs, const float[:, ::1] levels):
    """Line i of the result reads ``levels[i]`` at the positions in line ``inputs[i]``."""
    cdef Py_ssize_t i, r
    cdef int low, last = levels.shape[1] - 2
    cdef float place
    which = np.asarray(inputs)
    if not (levels.shape[0] == inputs.shape[0] and last >= 0
            and 0 <= which.min() and which.max() < X_binned.shape[0]):
        raise ValueError("The levels do not match the inputs.")
    result = np.empty((inputs.shape[0], X_binned.shape[1]), np.float32)
    cdef float[:, ::1] lines = result
    with nogil:
        for i in range(inputs.shape[0]):
            for r in range(X_binned.shape[1]):
                place = X_binned[inputs[i], r]
                low = min(max(<int>place, 0), last)
                lines[i, r] = levels[i, low] + (place - low) * (levels[i, low + 1] - levels[i, low])
    return result
