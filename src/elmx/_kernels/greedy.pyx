"""Greedy ensemble selection. Candidates come in tie order: of equals, the first wins."""

import numpy as np

cimport cython
from libc.math cimport INFINITY, fabs, sqrt

# Scores this close are equal but for rounding.
cdef double TIE = 1e-12


cdef class PartialEnsemble:
    """A growing ensemble that can say how well it would do with one more member."""

    cdef Py_ssize_t n_candidates

    cdef double score_with(self, Py_ssize_t candidate) noexcept nogil:
        """Higher is better."""
        return 0

    cdef void add(self, Py_ssize_t candidate) noexcept nogil:
        pass


@cython.final
cdef class Averaging(PartialEnsemble):
    """Scores by RMSE, from the mean products of the candidates' residuals."""

    cdef const double[:, ::1] products
    cdef double[::1] with_members
    cdef double total
    cdef Py_ssize_t size

    def __init__(self, const double[:, ::1] products):
        if products.shape[0] != products.shape[1]:
            raise ValueError("The residual products must be square.")
        self.products, self.n_candidates = products, products.shape[0]
        self.with_members = np.zeros(self.n_candidates)

    cdef double score_with(self, Py_ssize_t c) noexcept nogil:
        cdef double total = self.total + 2 * self.with_members[c] + self.products[c, c]
        return -sqrt(max(total, 0)) / (self.size + 1)

    cdef void add(self, Py_ssize_t c) noexcept nogil:
        cdef Py_ssize_t other
        self.total += 2 * self.with_members[c] + self.products[c, c]
        self.size += 1
        for other in range(self.n_candidates):
            self.with_members[other] += self.products[c, other]


@cython.final
cdef class Voting(PartialEnsemble):
    """Scores by the weight of the rows whose vote is right. The lowest class wins a tied vote."""

    cdef const Py_ssize_t[:, ::1] labels
    cdef const Py_ssize_t[::1] truth
    cdef const double[::1] weights
    cdef int[:, ::1] votes
    cdef Py_ssize_t[::1] leaders

    def __init__(self, labels, truth, weights):
        if not labels.shape[1] == len(truth) == len(weights) or labels.min() < 0:
            raise ValueError("Each row needs a weight, a true class and a class per candidate.")
        self.labels, self.truth, self.weights = labels, truth, weights
        self.n_candidates = len(labels)
        self.votes = np.zeros((len(truth), labels.max() + 1), np.intc)
        self.leaders = np.zeros(len(truth), np.intp)

    cdef inline Py_ssize_t leader_with(self, Py_ssize_t row, Py_ssize_t label) noexcept nogil:
        cdef Py_ssize_t leader = self.leaders[row]
        cdef int margin = self.votes[row, label] + 1 - self.votes[row, leader]
        return label if margin > 0 or (margin == 0 and label < leader) else leader

    cdef double score_with(self, Py_ssize_t c) noexcept nogil:
        cdef Py_ssize_t row
        cdef double right = 0
        for row in range(self.truth.shape[0]):
            if self.leader_with(row, self.labels[c, row]) == self.truth[row]:
                right += self.weights[row]
        return right

    cdef void add(self, Py_ssize_t c) noexcept nogil:
        cdef Py_ssize_t row
        for row in range(self.truth.shape[0]):
            self.leaders[row] = self.leader_with(row, self.labels[c, row])
            self.votes[row, self.labels[c, row]] += 1


def grow(PartialEnsemble ensemble not None, Py_ssize_t n_members,
         const double[:, ::1] contrasts=None, bint normalise_contrast=False,
         bint replace=False):
    """Add `n_members` candidates one at a time, and return them in that order.

    With `contrasts`, half of a candidate's merit is its mean contrast with the members so far.
    """
    cdef Py_ssize_t step, c, pick, n = ensemble.n_candidates
    cdef bint contrasted = contrasts is not None
    if n < 1 or (n_members > n and not replace):
        raise ValueError("There are too few candidates.")
    if contrasted and not contrasts.shape[0] == contrasts.shape[1] == n:
        raise ValueError("There must be one contrast per pair of candidates.")
    result = np.empty(n_members, np.intp)
    cdef Py_ssize_t[::1] members = result
    cdef unsigned char[::1] free = np.ones(n, np.uint8)
    cdef double[::1] merit = np.zeros(n), contrast = np.zeros(n), contrast_sums = np.zeros(n)
    with nogil:
        for step in range(n_members):
            for c in range(n):
                if free[c]:
                    merit[c] = ensemble.score_with(c)
                    contrast[c] = contrast_sums[c] / step if step else 0.5
            if contrasted:
                min_max(merit, free)
                if normalise_contrast:
                    min_max(contrast, free)
                for c in range(n):
                    merit[c] = 0.5 * merit[c] + 0.5 * contrast[c]
            pick = first_best(merit, free)
            members[step] = pick
            free[pick] = replace
            ensemble.add(pick)
            if contrasted:
                for c in range(n):
                    contrast_sums[c] += contrasts[c, pick]
    return result


cdef void min_max(double[::1] values, const unsigned char[::1] free) noexcept nogil:
    cdef Py_ssize_t c
    cdef double low = INFINITY, high = -INFINITY
    for c in range(values.shape[0]):
        if free[c]:
            low, high = min(low, values[c]), max(high, values[c])
    for c in range(values.shape[0]):
        if free[c]:
            values[c] = (values[c] - low) / (high - low) if high - low > TIE * fabs(high) else 0.5


cdef Py_ssize_t first_best(const double[::1] values, const unsigned char[::1] free) noexcept nogil:
    cdef Py_ssize_t c, best = -1
    for c in range(values.shape[0]):
        if free[c] and (best < 0 or values[c] - values[best] > TIE * fabs(values[c])):
            best = c
    return best
