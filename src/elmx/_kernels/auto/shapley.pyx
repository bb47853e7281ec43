"""Shapley values of ramp nodes in closed form, and layers' outputs along permutations.

Each input belongs to one player, its owner. Walk w starts at background row ``donors[w]``, and at
each step one more player's inputs become the explained row's. The walks' results have shape
(outputs, walks, players + 1, rows).
"""

import numpy as np

cimport cython
from libc.string cimport memcpy, memset

from elmx._kernels.simd cimport ELMX_NODE_MANHATTAN, active_kernels, elmx_kernels

from elmx._kernels.auto.nodes import KINDS

cdef enum:
    MOST = 8
    MOST_SUBSETS = 256
    LANES = 16

MOST_RAMPS, PADDING = MOST, LANES
SUBSET_SIZES = np.array([bin(subset).count("1") for subset in range(MOST_SUBSETS)], np.int32)


cdef bint all_below(values, Py_ssize_t limit) except -1:
    values = np.asarray(values)
    return not values.size or (values.min() >= 0 and values.max() < limit)


@cython.final
cdef class RampFactors:
    """One node at a time as a product of one factor for each of its players."""

    cdef const int[:, ::1] inputs
    cdef const float[:, ::1] slopes, offsets
    cdef const int[::1] owners
    cdef const float[:, ::1] rows, background
    cdef double[:, ::1] own, theirs
    cdef int count
    cdef int[MOST] players

    def __init__(self, nodes, owners, rows, background, Py_ssize_t n_players):
        self.inputs, self.slopes, self.offsets = nodes.inputs, nodes.slopes, nodes.offsets
        self.owners, self.rows, self.background = owners, rows, background
        read = nodes.inputs[nodes.inputs >= 0]
        if not (nodes.inputs.shape == nodes.slopes.shape == nodes.offsets.shape
                and self.inputs.shape[1] <= MOST and len(owners) == len(rows) == len(background)
                and rows.size and background.size and all_below(read, len(owners))
                and all_below(owners[read], n_players)):
            raise ValueError("The nodes do not match their inputs.")
        self.own = np.empty((MOST, rows.shape[1]))
        self.theirs = np.empty((MOST, background.shape[1]))

    cdef void load(self, Py_ssize_t node) noexcept nogil:
        cdef int k, slot, input
        cdef bint is_new
        self.count = 0
        for k in range(self.inputs.shape[1]):
            input = self.inputs[node, k]
            if input < 0:
                continue
            slot = 0
            while slot < self.count and self.players[slot] != self.owners[input]:
                slot += 1
            is_new = slot == self.count
            self.players[slot] = self.owners[input]
            self.count += is_new
            multiply(&self.rows[input, 0], self.slopes[node, k], self.offsets[node, k], is_new,
                     self.rows.shape[1], &self.own[slot, 0])
            multiply(&self.background[input, 0], self.slopes[node, k], self.offsets[node, k],
                     is_new, self.background.shape[1], &self.theirs[slot, 0])


cdef void multiply(const float *line, float slope, float offset, bint is_new, Py_ssize_t n,
                   double *product) noexcept nogil:
    cdef Py_ssize_t r
    cdef float ramp
    for r in range(n):
        ramp = min(slope * line[r] + offset, 1)
        # The foot is cut off as in nodes.h.
        product[r] = (1 if is_new else product[r]) * (ramp if ramp >= <float>1e-4 else 0)


cdef void subset_products(const double[:, ::1] factors, int count,
                          double[:, ::1] products) noexcept nogil:
    """Line s gets the product of the factors whose bits s holds. Line 0 is already ones."""
    cdef Py_ssize_t i, s, r
    for i in range(count):
        for s in range(1 << i):
            for r in range(factors.shape[1]):
                products[s | 1 << i, r] = products[s, r] * factors[i, r]


def ramp_values(nodes, const double[:, ::1] coef not None, owners, rows, background,
                const double[::1] shares not None, Py_ssize_t n_players):
    """The exact Shapley values of ``H @ coef``, of shape (outputs, players, rows).

    A coalition's value is the product of its players' factors on the row, times the background's
    mean product of the others', by its `shares`. `rows` and `background` have shape (inputs, rows).
    """
    cdef RampFactors node = RampFactors(nodes, owners, rows, background, n_players)
    cdef Py_ssize_t m, i, j, r, s, everyone, n = rows.shape[1]
    if coef.shape[0] != len(nodes) or shares.shape[0] != background.shape[1]:
        raise ValueError("The output weights or the shares do not match the nodes.")
    result = np.zeros((coef.shape[1], n_players, n))
    cdef double[:, :, ::1] values = result
    cdef double[:, ::1] own = np.ones((MOST_SUBSETS, n))
    cdef double[:, ::1] theirs = np.ones((MOST_SUBSETS, background.shape[1]))
    cdef double[::1] means = np.empty(MOST_SUBSETS), line = np.empty(n)
    cdef const int[::1] sizes = SUBSET_SIZES
    cdef double[MOST] weights
    cdef double total, joined, apart
    with nogil:
        for m in range(coef.shape[0]):
            node.load(m)
            everyone = (1 << node.count) - 1
            subset_products(node.own, node.count, own)
            subset_products(node.theirs, node.count, theirs)
            for s in range(everyone + 1):
                total = 0
                for r in range(theirs.shape[1]):
                    total += theirs[everyone - s, r] * shares[r]
                means[s] = total
            for i in range(node.count):
                weights[i] = weights[i - 1] * i / (node.count - i) if i else 1.0 / node.count
            for i in range(node.count):
                memset(&line[0], 0, n * sizeof(double))
                for s in range(everyone + 1):
                    if s >> i & 1:
                        continue
                    joined = weights[sizes[s]] * means[s | 1 << i]
                    apart = weights[sizes[s]] * means[s]
                    for r in range(n):
                        line[r] += joined * own[s | 1 << i, r] - apart * own[s, r]
                for j in range(coef.shape[1]):
                    for r in range(n):
                        values[j, node.players[i], r] += coef[m, j] * line[r]
    return result


cdef inline void add_multiple(double factor, const double *values, Py_ssize_t n,
                              double *out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n if factor else 0):
        out[i] += factor * values[i]


def ramp_changes(nodes, const double[:, ::1] coef not None, owners, rows, background,
                 const Py_ssize_t[::1] donors not None, const int[:, ::1] ranks not None):
    """What each step of each walk adds to ``H @ coef``. `ranks` has each player's position."""
    cdef RampFactors node = RampFactors(nodes, owners, rows, background, ranks.shape[1])
    cdef Py_ssize_t m, w, i, j, r, first, donor, n = rows.shape[1]
    if not (coef.shape[0] == len(nodes) and donors.shape[0] == ranks.shape[0]
            and all_below(donors, background.shape[1]) and all_below(ranks, ranks.shape[1])):
        raise ValueError("The output weights or the walks do not match the nodes.")
    # The innermost loop runs along the last axis, so that should be the longer one.
    cdef Py_ssize_t k = coef.shape[1]
    cdef bint by_output = 4 * k > n and k > 2
    result = np.zeros([ranks.shape[0], ranks.shape[1] + 1] + ([n, k] if by_output else [k, n]))
    cdef double[:, :, :, ::1] changes = result
    cdef double[:, ::1] products = np.ones((MOST_SUBSETS, n))
    cdef int[MOST] slots, positions
    cdef int held, position
    cdef double later, factor
    cdef double[::1] steps = np.empty(n)
    cdef double *out
    cdef const double *after
    cdef const double *before
    with nogil:
        for m in range(coef.shape[0]):
            node.load(m)
            subset_products(node.own, node.count, products)
            for w in range(ranks.shape[0]):
                for i in range(node.count):
                    positions[i] = ranks[w, node.players[i]]
                    slots[i] = 0
                for i in range(node.count):
                    first = 0
                    for j in range(node.count):
                        first += positions[j] < positions[i]
                    slots[first] = i
                # From the last step back, until a factor of the background makes the rest zero.
                donor, held, later = donors[w], (1 << node.count) - 1, 1
                for i in range(node.count - 1, -1, -1):
                    after, factor = &products[held, 0], node.theirs[slots[i], donor]
                    held &= ~(1 << slots[i])
                    before, position = &products[held, 0], positions[slots[i]]
                    out = &changes[w, position + 1, 0, 0]
                    if by_output:
                        for r in range(n):
                            add_multiple(later * (after[r] - factor * before[r]), &coef[m, 0], k,
                                         out + r * k)
                    else:
                        for r in range(n):
                            steps[r] = later * (after[r] - factor * before[r])
                        for j in range(k):
                            add_multiple(coef[m, j], &steps[0], n, out + j * n)
                    later *= factor
                    if later == 0:
                        break
    return np.moveaxis(result, 3 if by_output else 2, 0)


@cython.final
cdef class MovingPoint:
    """A point among the centres of a `PaddedParts`, whose distances follow it as it moves."""

    cdef elmx_kernels kernels
    cdef int kind, depth, part, first, count
    cdef bint is_mixed
    cdef const int[::1] splits, starts
    cdef const float[::1] thresholds, factors
    cdef const float[:, ::1] origins, centres, products, coef, intercepts, mixing
    cdef float[::1] point, distances
    # The squared distance from the part's origin, now and at most since the last full sum.
    cdef float norm, peak

    def __init__(self, parts, Py_ssize_t n_lines):
        self.kernels, self.kind = active_kernels(True), KINDS[parts.kind]
        self.splits, self.thresholds, self.starts = parts.splits, parts.thresholds, parts.starts
        self.factors, self.origins, self.centres = parts.factors, parts.origins, parts.centres
        self.products, self.coef, self.intercepts = parts.products, parts.coef, parts.intercepts
        self.depth, self.is_mixed = len(parts.centres), parts.mixing is not None
        n_parts, width, total = len(parts.factors), self.origins.shape[1], self.centres.shape[1]
        counts = np.diff(parts.starts)
        if not (self.kind >= 0 and n_parts and not n_parts & (n_parts - 1)
                and len(parts.splits) == len(parts.thresholds) == n_parts - 1
                and all_below(parts.splits, self.depth) and len(counts) == n_parts
                and all_below(parts.starts, total + 1) and all_below(counts, total + 1)
                and not (counts % LANES).any() and total and self.depth <= width
                and width % LANES == 0 and len(parts.origins) == n_parts
                and parts.products.shape == (n_lines, total) and self.coef.shape[1] == total
                and parts.intercepts.shape == (n_parts, len(parts.coef)) and len(parts.coef)
                and (parts.mixing.shape == (n_lines, width) if self.is_mixed
                     else n_lines == self.depth)):
            raise ValueError("The parts do not match each other or their inputs.")
        if self.is_mixed:
            self.mixing = parts.mixing
        self.point = np.zeros(width, np.float32)
        self.distances = np.zeros(counts.max() + 1, np.float32)

    cdef void shift(self, Py_ssize_t line, float change) noexcept nogil:
        if self.is_mixed:
            self.kernels.add_line(&self.mixing[line, 0], change, 0, self.point.shape[0],
                                  &self.point[0])
        else:
            self.point[line] += change

    cdef int leaf(self) noexcept nogil:
        cdef int at = 0
        while at < self.splits.shape[0]:
            at = 2 * at + 1 + (self.point[self.splits[at]] > self.thresholds[at])
        return at - self.splits.shape[0]

    cdef float squared_norm(self) noexcept nogil:
        return self.factors[self.part] ** 2 * self.kernels.squared_error(
            &self.point[0], &self.origins[self.part, 0], 1, self.point.shape[0], 0)

    cdef float scaled(self, Py_ssize_t input, float value) noexcept nogil:
        return (value - self.origins[self.part, input]) * self.factors[self.part]

    cdef void enter(self, int part) noexcept nogil:
        self.part, self.first = part, self.starts[part]
        self.count = self.starts[part + 1] - self.first
        self.norm = self.peak = self.squared_norm()

    cdef void measure(self) noexcept nogil:
        """Sum the distances in full."""
        cdef Py_ssize_t i
        self.enter(self.leaf())
        memset(&self.distances[0], 0, self.count * sizeof(float))
        for i in range(self.depth):
            self.kernels.add_distances(self.kind, &self.centres[i, 0] + self.first,
                                       self.scaled(i, self.point[i]), self.count,
                                       &self.distances[0])

    cdef bint move(self, const float *old, const float *new, int first, int stop) noexcept nogil:
        """Change these lines from their old values to the new. False if they are the same."""
        cdef Py_ssize_t i
        cdef bint moved = False
        cdef float growth, before = self.norm
        for i in range(first, stop):
            if new[i] != old[i]:
                self.shift(i, new[i] - old[i])
                moved = True
        if not moved:
            return False
        self.norm = self.squared_norm()
        self.peak, growth = max(self.peak, self.norm), self.norm - before
        # Coming back from far away, a running distance would be mostly rounding.
        if (self.leaf() != self.part or self.peak > 64 * (self.norm + 1)
                or (self.is_mixed and self.kind == ELMX_NODE_MANHATTAN)):
            self.measure()
            return True
        for i in range(first, stop):
            if new[i] == old[i]:
                continue
            if self.kind == ELMX_NODE_MANHATTAN:
                self.kernels.move_absolute(&self.centres[i, 0] + self.first, self.scaled(i, old[i]),
                                           self.scaled(i, new[i]), self.count, &self.distances[0])
            else:
                # |z − c|² changes by the change in |z|², less twice that in z·c.
                self.kernels.add_line(&self.products[i, 0] + self.first,
                                      -2 * self.factors[self.part] * (new[i] - old[i]), growth,
                                      self.count, &self.distances[0])
                growth = 0
        return True

    cdef void evaluate(self, double *out) noexcept nogil:
        cdef Py_ssize_t j
        for j in range(self.coef.shape[0]):
            out[j] = self.intercepts[self.part, j]
        self.kernels.weigh_profile(self.kind, &self.distances[0], self.count,
                                   &self.coef[0, 0] + self.first, self.coef.shape[0],
                                   self.coef.shape[1], out)


def radial_outputs(parts, const int[::1] bounds not None, const float[:, ::1] rows not None,
                   const float[:, ::1] background not None, const Py_ssize_t[::1] donors not None,
                   const int[:, ::1] orders not None):
    """A radial layer's outputs at the start of each walk, and after each step.

    `rows` and `background` have shape (rows, lines), and player p owns the lines from
    ``bounds[p]`` to ``bounds[p + 1]``. A step costs a pass over the centres for each line that
    changes, and not for all.
    """
    cdef Py_ssize_t w, r, i, j, step, n_lines = rows.shape[1], n_players = orders.shape[1]
    cdef MovingPoint at = MovingPoint(parts, n_lines)
    if not (background.shape[1] == n_lines > 0 and bounds.shape[0] == n_players + 1
            and donors.shape[0] == orders.shape[0] and all_below(bounds, n_lines + 1)
            and all_below(donors, background.shape[0]) and all_below(orders, n_players)):
        raise ValueError("The walks do not match the rows.")
    cdef Py_ssize_t k = at.coef.shape[0], width = at.point.shape[0]
    result = np.empty((k, orders.shape[0], n_players + 1, rows.shape[0]))
    cdef double[:, :, :, ::1] outputs = result
    cdef float[::1] first_point = at.point.copy(), first_distances = at.distances.copy()
    cdef double[::1] first_outputs = np.empty(k), current = np.empty(k)
    cdef int player, first_part = 0
    cdef const float *donor
    with nogil:
        for w in range(orders.shape[0]):
            donor = &background[donors[w], 0]
            if w == 0 or donors[w] != donors[w - 1]:
                memset(&at.point[0], 0, width * sizeof(float))
                for i in range(n_lines):
                    at.shift(i, donor[i])
                at.measure()
                at.evaluate(&first_outputs[0])
                first_part = at.part
                memcpy(&first_point[0], &at.point[0], width * sizeof(float))
                memcpy(&first_distances[0], &at.distances[0], at.count * sizeof(float))
            for r in range(rows.shape[0]):
                memcpy(&at.point[0], &first_point[0], width * sizeof(float))
                at.enter(first_part)
                memcpy(&at.distances[0], &first_distances[0], at.count * sizeof(float))
                for j in range(k):
                    outputs[j, w, 0, r] = current[j] = first_outputs[j]
                for step in range(n_players):
                    player = orders[w, step]
                    if at.move(donor, &rows[r, 0], bounds[player], bounds[player + 1]):
                        at.evaluate(&current[0])
                    for j in range(k):
                        outputs[j, w, step + 1, r] = current[j]
    return result
