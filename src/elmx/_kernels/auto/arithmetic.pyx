"""Sums over the quantile bins of differences, sums, products and ratios of two columns."""

import numpy as np

cdef enum:
    BINS = 16
    LANES = 8
    # The first so many rows give each quantile.
    ROWS_PER_BIN = 4
    SAMPLE = BINS * ROWS_PER_BIN
    RUN = 256

N_BINS, N_LANES = BINS, LANES


cdef void combine(int operation, const double *a, const double *b, int n,
                  float *out) noexcept nogil:
    cdef int r
    if operation == 0:
        for r in range(n):
            out[r] = <float>(a[r] - b[r])
    elif operation == 1:
        for r in range(n):
            out[r] = <float>(a[r] + b[r])
    elif operation == 2:
        for r in range(n):
            out[r] = <float>(a[r] * b[r])
    elif operation == 3:
        for r in range(n):
            out[r] = <float>(a[r] / b[r]) if b[r] != 0 else 0
    else:
        for r in range(n):
            out[r] = <float>a[r]


cdef void find_edges(const float *values, float *edges_out) noexcept nogil:
    """The sample's quantiles. Counting ranks vectorises, where sorting would not."""
    cdef float ordered[SAMPLE]
    cdef int i, j, rank
    for i in range(SAMPLE):
        rank = 0
        for j in range(SAMPLE):
            rank += (values[j] < values[i]) | ((values[j] == values[i]) & (j < i))
        ordered[rank] = values[i]
    for i in range(1, BINS):
        edges_out[i - 1] = ordered[i * ROWS_PER_BIN - 1]


def bin_sums(const double[:, ::1] numbers not None, const Py_ssize_t[:, ::1] formulas not None,
             const float[:, ::1] terms not None):
    """The sums of `terms`, of shape (rows, `N_LANES`), in each bin of each formula's values.

    A formula is (operation, first column, second column). The operations are a − b, a + b, a · b,
    a / b or 0 where b is, and a alone. The numbers must be finite, and the rows shuffled.

    Returns an array of shape (formulas, `N_BINS`, `N_LANES`).
    """
    cdef Py_ssize_t f, run, start, n = numbers.shape[1]
    cdef int r, k, count, bin
    columns = np.asarray(formulas)[:, 1:]
    if not (n == terms.shape[0] >= SAMPLE and terms.shape[1] == LANES and formulas.shape[1] == 3
            and ((columns >= 0) & (columns < numbers.shape[0])).all()):
        raise ValueError("The arrays do not match each other.")
    result = np.zeros((formulas.shape[0], BINS, LANES), np.float32)
    cdef float[:, :, ::1] sums = result
    cdef float values[RUN]
    cdef float edges[BINS - 1]
    cdef float cell[LANES]
    cdef int bins[RUN]
    with nogil:
        for f in range(formulas.shape[0]):
            for run in range((n + RUN - 1) // RUN):
                start = run * RUN
                count = min(RUN, n - start)
                combine(formulas[f, 0], &numbers[formulas[f, 1], start],
                        &numbers[formulas[f, 2], start], count, values)
                if not run:
                    find_edges(values, edges)
                for r in range(count):
                    bin = 0
                    for k in range(BINS - 1):
                        bin += values[r] > edges[k]
                    bins[r] = bin
                for r in range(count):
                    # By way of a copy, so that the compiler can add all the lanes at once.
                    for k in range(LANES):
                        cell[k] = sums[f, bins[r], k] + terms[start + r, k]
                    for k in range(LANES):
                        sums[f, bins[r], k] = cell[k]
    return result
