"""Piecewise-linear maps: from values to positions among a column's knots, and on to levels."""

import numpy as np

cdef enum:
    RUN = 64


def choose(const double[:, ::1] ordered not None, const double[::1] levels not None):
    """Knots for each line of sorted values: all that differ, or else their quantiles at `levels`.

    A very common value, often zero, takes one knot and no more. Returns where each knot first
    occurs, its rank as a share, and the count for each line. The last knot fills out a line.
    """
    cdef Py_ssize_t j, i, k, level, count, n_runs, n = ordered.shape[1], most = levels.shape[0]
    cdef Py_ssize_t[::1] runs = np.empty(n + 1, np.intp)
    cdef double cap, total, running
    if n < 1 or most < 1:
        raise ValueError("There must be a value and a level.")
    shape = ordered.shape[0], most
    result = np.empty(shape, np.intp), np.empty(shape), np.empty(shape[0], np.int32)
    cdef Py_ssize_t[:, ::1] starts = result[0]
    cdef double[:, ::1] ranks = result[1]
    cdef int[::1] n_knots = result[2]
    with nogil:
        for j in range(ordered.shape[0]):
            runs[0], n_runs = 0, 1
            for i in range(1, n):
                runs[n_runs] = i
                n_runs += ordered[j, i] > ordered[j, i - 1]
            runs[n_runs], total = n, n
            for _ in range(4):
                cap, total = max(total / most, 1), 0
                for i in range(n_runs):
                    total += min(runs[i + 1] - runs[i], cap)
            count = level = 0
            running = 0
            for i in range(n_runs):
                running += min(runs[i + 1] - runs[i], cap)
                if n_runs <= most or (level < most and running >= levels[level] * total):
                    starts[j, count], ranks[j, count] = runs[i], (runs[i] + runs[i + 1]) / (2.0 * n)
                    count += 1
                while level < most and running >= levels[level] * total:
                    level += 1
            n_knots[j] = count
            for k in range(count, most):
                starts[j, k], ranks[j, k] = starts[j, k - 1], ranks[j, k - 1]
    return result


def positions(const double[:, :] values not None, const Py_ssize_t[::1] inputs not None,
              const double[::1] knots not None, const int[::1] n_knots not None):
    """Line j of the result places line ``inputs[j]`` of the values among its ``n_knots[j]`` knots.

    A place is a fractional index, clamped to the knots' range.
    """
    cdef Py_ssize_t j, r, run, size, half, first = 0, n = values.shape[1]
    cdef Py_ssize_t[RUN] low
    cdef double[RUN] x
    cdef const double *line
    cdef int c, count
    cdef bint fits = inputs.shape[0] == n_knots.shape[0]
    for j in range(inputs.shape[0] if fits else 0):
        fits = fits and n_knots[j] > 0 and 0 <= inputs[j] < values.shape[0]
        first += n_knots[j]
    if not fits or first != knots.shape[0]:
        raise ValueError("The knots do not match the columns.")
    result = np.zeros((inputs.shape[0], n), np.float32)
    cdef float[:, ::1] lines = result
    with nogil:
        first = 0
        for j in range(inputs.shape[0]):
            line = &knots[first]
            first += n_knots[j]
            # Several searches side by side do not wait on each other's loads.
            for run in range((n + RUN - 1) // RUN if n_knots[j] > 1 else 0):
                r = run * RUN
                count, size = min(RUN, n - r), n_knots[j] - 1
                for c in range(count):
                    x[c], low[c] = min(max(values[inputs[j], r + c], line[0]), line[size]), 0
                while size > 1:
                    half = size // 2
                    for c in range(count):
                        low[c] += half * (line[low[c] + half] <= x[c])
                    size -= half
                for c in range(count):
                    lines[j, r + c] = (
                        low[c] + (x[c] - line[low[c]]) / (line[low[c] + 1] - line[low[c]])
                    )
    return result


def interpolate(const float[:, :] X_binned, const int[::1] inputs, const float[:, ::1] levels):
    """Line i of the result reads ``levels[i]`` at the positions in line ``inputs[i]``."""
    cdef Py_ssize_t i, r
    cdef int low, last = levels.shape[1] - 2
    cdef float place
    cdef bint fits = levels.shape[0] == inputs.shape[0] and last >= 0
    for i in range(inputs.shape[0]):
        fits = fits and 0 <= inputs[i] < X_binned.shape[0]
    if not fits:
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


def route(const float[:, :] inputs not None, const int[::1] splits not None,
          const float[::1] thresholds not None):
    """Each row's leaf in a complete binary tree in heap order, going right above a threshold."""
    cdef Py_ssize_t r, at, n_inner = splits.shape[0]
    cdef bint fits = n_inner == thresholds.shape[0] and not n_inner & (n_inner + 1)
    for at in range(n_inner):
        fits = fits and 0 <= splits[at] < inputs.shape[0]
    if not fits:
        raise ValueError("The tree does not match the inputs.")
    result = np.empty(inputs.shape[1], np.intp)
    cdef Py_ssize_t[::1] leaves = result
    with nogil:
        for r in range(inputs.shape[1]):
            at = 0
            while at < n_inner:
                at = 2 * at + 1 + (inputs[splits[at], r] > thresholds[at])
            leaves[r] = at - n_inner
    return result
