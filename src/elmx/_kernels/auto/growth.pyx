"""The two searches that grow a layer of ramp nodes."""

import numpy as np

from libc.math cimport sqrt
from libc.string cimport memcpy, memset
from scipy.linalg.cython_blas cimport dgemv

from elmx._kernels.simd cimport blas_int

cdef enum:
    MAX_BINS = 256
    # Runs of rows in one bin would wait on each other in a single histogram.
    COPIES = 4

# Sums over the bins below some bin b, of g, g·b, h, h·b and h·b².
ctypedef struct Moments:
    double g, gb, h, hb, hbb

ctypedef struct Ramp:
    double gain, slope, offset
    int input


def best_ramps(const unsigned char[:, ::1] bins, const int[::1] n_bins,
               const float[:, ::1] parents, const float[:, ::1] gradients,
               const int[::1] parent_outputs, const float[::1] weights,
               const int[:, ::1] choices, const double[:, :, ::1] spans, double alpha,
               const double[::1] margins):
    """For each parent node p, the ramp φ that maximises (Σ g·p·φ)² / (Σ w·(p·φ)² + alpha).

    Parent i tries, on each input in ``choices[i]``, a rising and a falling ramp over each of
    ``spans[i]``: a start and an end, as shares of the input's bins. It takes g from line
    ``parent_outputs[i]`` of `gradients`. On the best input it then tries every single-bin step,
    and takes one that gains more by that output's entry of `margins`.

    Returns the inputs (−1 for none), slopes and offsets.
    """
    cdef Py_ssize_t i, c, r, count, n = bins.shape[1], n_parents = parents.shape[0]
    if not (
        n == parents.shape[1] == gradients.shape[1] == weights.shape[0] and n > 0
        and n_parents == parent_outputs.shape[0] == choices.shape[0] == spans.shape[0]
        and n_bins.shape[0] == bins.shape[0] and spans.shape[2] == 2
        and margins.shape[0] == gradients.shape[0]
        and within(choices, bins.shape[0]) and within(parent_outputs, gradients.shape[0])
        and within(n_bins, MAX_BINS + 1)
    ):
        raise ValueError("The arrays do not match each other.")
    inputs = np.empty(n_parents, np.int32)
    slopes, offsets = np.empty((2, n_parents), np.float32)
    cdef int[::1] inputs_out = inputs
    cdef float[::1] slopes_out = slopes, offsets_out = offsets
    cdef int[::1] active = np.empty(n, np.int32)
    cdef float[:, ::1] terms = np.empty((n, 2), np.float32)
    cdef Moments[MAX_BINS + 1] below, best_below
    cdef Ramp best
    cdef float value
    cdef int input, low, high, last
    with nogil:
        for i in range(n_parents):
            count = 0
            for r in range(n):
                active[count] = r
                count += parents[i, r] > 0
            for c in range(count):
                r = active[c]
                value = parents[i, r]
                terms[c, 0] = value * gradients[parent_outputs[i], r]
                terms[c, 1] = value * value * weights[r]
            best = Ramp(0, 0, 1, -1)
            for c in range(choices.shape[1]):
                input = choices[i, c]
                if n_bins[input] > 1:
                    accumulate(&bins[input, 0], n_bins[input], &active[0], &terms[0, 0], count,
                               below)
                    for r in range(spans.shape[1] if n_bins[input] > 2 else 1):
                        last = n_bins[input] - 1
                        low = <int>min(max(spans[i, r, 0] * last, 0), last - 1)
                        high = <int>max(min(spans[i, r, 1] * last + 1, last), low + 1)
                        try_span(below, n_bins[input], low, high, alpha, input, &best)
                    if best.input == input:
                        memcpy(best_below, below, (n_bins[input] + 1) * sizeof(Moments))
            if best.input >= 0:
                best.gain += margins[parent_outputs[i]]
                for low in range(n_bins[best.input] - 1):
                    try_span(best_below, n_bins[best.input], low, low + 1, alpha, best.input, &best)
            inputs_out[i], slopes_out[i], offsets_out[i] = best.input, best.slope, best.offset
    return inputs, slopes, offsets


cdef bint within(values, Py_ssize_t limit) except -1:
    values = np.asarray(values)
    return 0 <= values.min() and values.max() < limit


cdef void accumulate(const unsigned char *bins, int n_bins, const int *active, const float *terms,
                     Py_ssize_t count, Moments *below) noexcept nogil:
    cdef float[MAX_BINS * COPIES * 2] histogram
    cdef float *cell
    cdef float g, h
    cdef Py_ssize_t c
    cdef Moments sums = Moments(0, 0, 0, 0, 0)
    memset(histogram, 0, n_bins * COPIES * 2 * sizeof(float))
    for c in range(count):
        cell = histogram + 2 * (COPIES * bins[active[c]] + c % COPIES)
        g, h = cell[0] + terms[2 * c], cell[1] + terms[2 * c + 1]
        cell[0], cell[1] = g, h
    below[0] = sums
    for c in range(n_bins):
        cell = histogram + 2 * COPIES * c
        g, h = (cell[0] + cell[2]) + (cell[4] + cell[6]), (cell[1] + cell[3]) + (cell[5] + cell[7])
        sums.g += g
        sums.gb += <double>g * c
        sums.h += h
        sums.hb += <double>h * c
        sums.hbb += <double>h * c * c
        below[c + 1] = sums


cdef inline void try_span(const Moments *below, int n_bins, int low, int high, double alpha,
                          int input, Ramp *best) noexcept nogil:
    cdef Moments foot = below[low + 1], top = below[high], total = below[n_bins]
    cdef double slope = 1.0 / (high - low), h = top.h - foot.h, hb = top.hb - foot.hb
    # The rising ramp's sums of g·φ, h·φ and h·φ². The falling one is 1 − φ.
    cdef double along = (top.gb - foot.gb - low * (top.g - foot.g)) * slope + total.g - top.g
    cdef double mass = (hb - low * h) * slope + total.h - top.h
    cdef double norm = (
        (top.hbb - foot.hbb - 2.0 * low * hb + low * low * h) * slope * slope + total.h - top.h
    )
    cdef double rising = along * along / (norm + alpha)
    cdef double falling = (total.g - along) ** 2 / (total.h - 2 * mass + norm + alpha)
    # The margin keeps rounding from choosing between two ramps that are equal on these rows.
    if rising > best.gain * (1 + 1e-4):
        best[0] = Ramp(rising, slope, -low * slope, input)
    if falling > best.gain * (1 + 1e-4):
        best[0] = Ramp(falling, -slope, high * slope, input)


def forward_select(const double[:, ::1] gram, correlations, Py_ssize_t n_wanted):
    """Choose candidates one by one, each reducing the residual most given those before it.

    `gram` is their symmetric Gram matrix, ridge included, and `correlations` their products
    with the residual, of shape (outputs, candidates). Returns fewer if the rest add nothing.
    """
    cdef double[:, ::1] left = np.array(correlations, np.float64, order="C")
    cdef blas_int m = gram.shape[0], step = 0, stride = 1
    if not m == gram.shape[1] == left.shape[1]:
        raise ValueError("The correlations do not match the Gram matrix.")
    n_wanted = min(n_wanted, m)
    chosen = np.empty(n_wanted, np.intp)
    cdef Py_ssize_t[::1] picks = chosen
    cdef double[:, ::1] factor = np.empty((n_wanted, m))
    cdef double[::1] norms = np.diagonal(gram).copy(), energy = np.empty(m)
    cdef double best, scale, along, one = 1, minus_one = -1
    cdef Py_ssize_t i, j, pick
    with nogil:
        while step < n_wanted:
            energy[:] = 0
            for j in range(left.shape[0]):
                for i in range(m):
                    energy[i] += left[j, i] * left[j, i]
            pick, best = -1, 0
            for i in range(m):
                if norms[i] > 0 and energy[i] > best * norms[i]:
                    pick, best = i, energy[i] / norms[i] * (1 + 1e-4)
            if pick < 0:
                break
            # One more row of a pivoted Cholesky factor.
            memcpy(&factor[step, 0], &gram[pick, 0], m * sizeof(double))
            dgemv("N", &m, &step, &minus_one, &factor[0, 0], &m, &factor[0, pick], &m, &one,
                  &factor[step, 0], &stride)
            scale = 1 / sqrt(norms[pick])
            for i in range(m):
                factor[step, i] *= scale
                norms[i] -= factor[step, i] * factor[step, i]
            for j in range(left.shape[0]):
                along = left[j, pick] * scale
                for i in range(m):
                    left[j, i] -= along * factor[step, i]
            norms[pick], picks[step] = 0, pick
            step += 1
    return chosen[:step]
