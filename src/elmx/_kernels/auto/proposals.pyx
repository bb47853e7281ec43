"""Proposes a block of ramp nodes, in one call that holds no GIL.

A proposal is a variation on a strong node, extended by the ramp that best fits the gradient. In
each round, some of the parents are the best children of the rounds before.
"""

import numpy as np

cimport cython
from libc.math cimport log, sqrt, sqrtf
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from elmx._kernels.auto.growth cimport DEPTH, Node, RampSearch, select, unpack
from elmx._kernels.auto.nodes cimport aligned
from elmx._kernels.simd cimport ELMX_PARENTS, elmx_ramps

from elmx._kernels.auto.inputs import RampNodes

cdef enum:
    TILE_ROWS = 256
    TILE_LD = TILE_ROWS + 16
    # Each parent has two children: the two sides of its best ramp.
    PER_ROUND = 2 * ELMX_PARENTS
    # The merit of a feature that has not been searched yet, far above any that has.
    UNTRIED = 1000

ctypedef struct Settings:
    # The share of the parents that start afresh.
    double fresh_share
    # The fewest features that a round searches, and the random ramps that it tries on each.
    int n_columns
    int n_spans
    # The parents that are earlier rounds' children.
    int n_children
    # The candidates for each node of the block.
    int shortlist


cdef inline void turn(Node *node, int slot) noexcept nogil:
    """Replace a ramp φ by 1 − φ."""
    node.slopes[slot], node.offsets[slot] = -node.slopes[slot], 1 - node.offsets[slot]


cdef Py_ssize_t take_largest(double *values_out, Py_ssize_t count) noexcept nogil:
    """The position of the largest value, which then becomes −1."""
    cdef Py_ssize_t i, best = 0
    for i in range(count):
        if values_out[i] > values_out[best]:
            best = i
    values_out[best] = -1
    return best


cdef Py_ssize_t first_above(const double *running, Py_ssize_t count, double level) noexcept nogil:
    cdef Py_ssize_t middle, low = 0, high = count - 1
    while low < high:
        middle = (low + high) // 2
        if running[middle] > level:
            high = middle
        else:
            low = middle + 1
    return low


cdef double total_of(const float *values, Py_ssize_t n, bint squared) noexcept nogil:
    """Of a multiple of 16 values. Separate sums let the compiler vectorise."""
    cdef float sums[16]
    cdef double total = 0
    cdef Py_ssize_t i, k
    for k in range(16):
        sums[k] = 0
    for i in range(n // 16):
        for k in range(16):
            sums[k] += values[16 * i + k] * (values[16 * i + k] if squared else 1)
    for k in range(16):
        total += sums[k]
    return total


@cython.final
cdef class BlockSearch:
    """Remembers which features have served well, in `merits`, and searches those more often.

    A feature with one bin is never used. `settings` is a dict with the fields of `Settings`.
    """

    cdef RampSearch ramps
    cdef Settings settings
    cdef uint64_t state
    cdef readonly object merits
    cdef double[::1] own_merits, waits, spans
    cdef int[::1] usable, columns
    cdef int n_columns, most_columns
    cdef float[:, ::1] found
    cdef float[::1] tile
    cdef const float[:, ::1] gradients, hessians
    cdef const Py_ssize_t[::1] owners
    cdef const unsigned char[:, ::1] groups
    cdef int most_owners

    def __init__(self, n_bins, signs, Settings settings, uint64_t seed):
        if not (settings.n_columns > 0 < settings.n_spans and settings.shortlist > 0
                and 0 <= settings.n_children <= ELMX_PARENTS):
            raise ValueError("The settings are out of range.")
        self.ramps, self.settings, self.state = RampSearch(n_bins, signs), settings, seed
        self.merits = np.full(len(n_bins), float(UNTRIED))
        self.own_merits, self.usable = self.merits, np.flatnonzero(n_bins > 1).astype(np.int32)
        self.most_columns = max(settings.n_columns, len(self.usable) // 3)
        self.columns = np.empty(self.most_columns, np.int32)
        self.found = np.empty((self.most_columns, 3 * ELMX_PARENTS), np.float32)
        self.waits, self.spans = np.empty(len(n_bins)), np.empty(2 * settings.n_spans)
        self.tile = aligned(1)

    def restrict(self, owners, groups, int most):
        """From now on, a node's features have at most `most` owners, all in one of the groups.

        `owners` has each feature's, and `groups` has shape (groups, owners).
        """
        is_known = (owners >= 0) & (owners < groups.shape[1])
        if len(owners) != len(self.merits) or not is_known.all() or most < 1:
            raise ValueError("The arrays do not match each other.")
        self.owners, self.groups, self.most_owners = owners, groups.astype(np.uint8), most

    cdef bint may_extend(self, const Node *node, int feature) noexcept nogil:
        cdef Py_ssize_t owners[DEPTH + 1]
        cdef int k, j, count = 1
        cdef bint holds
        if not self.most_owners:
            return True
        owners[0] = self.owners[feature]
        for k in range(DEPTH):
            if node.inputs[k] >= 0:
                owners[count], holds = self.owners[node.inputs[k]], False
                for j in range(count):
                    holds |= owners[j] == owners[count]
                count += not holds
        for j in range(self.groups.shape[0] if count <= self.most_owners else 0):
            holds = True
            for k in range(count):
                holds &= self.groups[j, owners[k]]
            if holds:
                return True
        return False

    cdef double uniform(self) noexcept nogil:
        """In [0, 1), by SplitMix64 (Steele, Lea and Flood, 2014)."""
        self.state += 0x9E3779B97F4A7C15ULL
        cdef uint64_t z = self.state
        z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ULL
        z = (z ^ (z >> 27)) * 0x94D049BB133111EBULL
        return ((z ^ (z >> 31)) >> 11) / 9007199254740992.0

    cdef int any_slot(self) noexcept nogil:
        return <int>(self.uniform() * <double>DEPTH)

    cdef void vary(self, Node *node) noexcept nogil:
        """Clear one of its ramps, or all of them."""
        cdef int k
        # Turning one ramp round reaches the rows that the node leaves out.
        if self.uniform() < 0.5:
            turn(node, self.any_slot())
        node.inputs[self.any_slot()] = -1
        if self.uniform() < self.settings.fresh_share:
            for k in range(DEPTH):
                node.inputs[k] = -1

    cdef int free_slot(self, Node *node) noexcept nogil:
        """An empty slot if there is one. Otherwise a random one is cleared."""
        cdef int k, slot = self.any_slot()
        for k in range(DEPTH):
            if node.inputs[(slot + k) % DEPTH] < 0:
                return (slot + k) % DEPTH
        node.inputs[slot] = -1
        return slot

    cdef void draw_columns(self) noexcept nogil:
        """Those to search in one round, by their merits."""
        cdef int c, n_usable = self.usable.shape[0], divisor = 12
        for c in range(n_usable):
            self.waits[c] = self.own_merits[self.usable[c]] / (1e-300 - log(1 - self.uniform()))
            # Until each feature has had its turn, a round takes a third of them.
            if self.own_merits[self.usable[c]] == <double>UNTRIED:
                divisor = 3
        self.n_columns = min(n_usable, max(self.settings.n_columns, n_usable // divisor))
        for c in range(self.n_columns):
            self.columns[c] = self.usable[take_largest(&self.waits[0], n_usable)]

    cdef void draw_spans(self) noexcept nogil:
        cdef double middle, width
        cdef int s
        for s in range(self.settings.n_spans):
            middle, width = self.uniform(), self.uniform()
            self.spans[2 * s] = middle - width * width * width / 2
            self.spans[2 * s + 1] = middle + width * width * width / 2

    cdef void update_merits(self, const elmx_ramps *found, const double *gains) noexcept nogil:
        """A feature's merit is a running mean of how near it comes to each parent's best gain."""
        cdef double merit, nearness, before
        cdef int c, p
        for c in range(self.n_columns):
            merit = 1e-3
            for p in range(ELMX_PARENTS):
                nearness = min(max(found[c].gain[p], 0) / (gains[2 * p] + 1e-30), 1)
                merit += (nearness * nearness) * (nearness * nearness) / <double>ELMX_PARENTS
            before = self.own_merits[self.columns[c]]
            if before < <double>UNTRIED:
                merit = 0.8 * before + 0.2 * merit
            self.own_merits[self.columns[c]] = merit

    cdef void leave_to_others(self, elmx_ramps *found, int parent) noexcept nogil:
        """Under constraints many parents are equal, so the later ones take their next best."""
        cdef int p
        for p in range(parent + 1, ELMX_PARENTS):
            if found.gain[p] == found.gain[parent]:
                found.gain[p] = 0

    cdef void extend(self, Node *parents, int output, float alpha, double margin,
                     Node *children_out, double *gains_out) noexcept nogil:
        """Both sides of each parent's best ramp, and what they gain."""
        cdef const float *gradient = &self.gradients[output, 0]
        cdef const float *hessian = &self.hessians[output % self.hessians.shape[0], 0]
        cdef elmx_ramps *found = <elmx_ramps *>&self.found[0, 0]
        cdef Py_ssize_t n = self.ramps.n_rows
        cdef double noise = total_of(gradient, n, True) / (total_of(hessian, n, False) + 1e-30)
        cdef int slots[ELMX_PARENTS]
        cdef int c, p, q, best
        for p in range(ELMX_PARENTS):
            slots[p] = self.free_slot(parents + p)
        self.draw_columns()
        self.draw_spans()
        self.ramps.search(parents, gradient, hessian, &self.columns[0], self.n_columns,
                          &self.spans[0], self.settings.n_spans, alpha,
                          margin * noise, found)
        for p in range(ELMX_PARENTS):
            best = 0
            for c in range(self.n_columns):
                if not self.may_extend(parents + p, self.columns[c]):
                    found[c].gain[p] = 0
                if found[c].gain[p] > found[best].gain[p]:
                    best = c
            gains_out[2 * p] = 0
            if self.n_columns and found[best].gain[p] > 0:
                gains_out[2 * p] = found[best].gain[p]
                parents[p].inputs[slots[p]] = self.columns[best]
                parents[p].slopes[slots[p]] = found[best].slope[p]
                parents[p].offsets[slots[p]] = found[best].offset[p]
                if self.most_owners:
                    self.leave_to_others(found + best, p)
            children_out[2 * p] = children_out[2 * p + 1] = parents[p]
            turn(children_out + 2 * p + 1, slots[p])
        self.update_merits(found, gains_out)
        for p in range(ELMX_PARENTS - 1, -1, -1):
            for q in range(p):
                # Equal gains come from equal parents.
                if gains_out[2 * q] == gains_out[2 * p]:
                    gains_out[2 * p] = 0
            gains_out[2 * p + 1] = gains_out[2 * p]

    cdef bint is_monotone(self, const Node *node) noexcept nogil:
        """No weight makes a node monotone if its ramps pull both ways."""
        cdef bint rises = False, falls = False
        cdef int k
        for k in range(DEPTH):
            if node.inputs[k] >= 0:
                rises |= self.ramps.signs[node.inputs[k]] * node.slopes[k] > 0
                falls |= self.ramps.signs[node.inputs[k]] * node.slopes[k] < 0
        return not (rises and falls)

    cdef void add_sums(self, const Node *nodes, int m, double *gram_out,
                       double *slopes_out) noexcept nogil:
        """HᵀDH's lower triangle and Hᵀg, where H is a column of ones and then the nodes."""
        cdef int j, r, count, n_outputs = self.gradients.shape[0], n_lines = self.hessians.shape[0]
        cdef float *ones = &self.tile[0]
        cdef float *values = ones + TILE_LD
        cdef float *gradients = values + m * TILE_LD
        cdef Py_ssize_t part, start
        for part in range((self.ramps.n_rows + TILE_ROWS - 1) // TILE_ROWS):
            start = part * TILE_ROWS
            count = min(TILE_ROWS, self.ramps.n_rows - start)
            self.ramps.fill(nodes, m, start, count, values, TILE_LD)
            for r in range(count):
                ones[r] = 1
            for j in range(n_outputs):
                memcpy(gradients + j * TILE_LD, &self.gradients[j, start], count * sizeof(float))
            self.ramps.kernels.cross(gradients, n_outputs, ones, m + 1, count, TILE_LD, slopes_out,
                                     m + 1)
            memcpy(ones, &self.hessians[0, start], count * sizeof(float))
            for j in range(1, n_lines):
                for r in range(count):
                    ones[r] += self.hessians[j, start + r]
            for r in range(count):
                ones[r] = sqrtf(ones[r] / n_lines)
            self.ramps.kernels.scaled_copy(values, m, count, TILE_LD, ones, values)
            self.ramps.kernels.cross(ones, m + 1, ones, m + 1, count, TILE_LD, gram_out, m + 1)

    cdef Py_ssize_t choose(self, const Node *nodes, int m, double alpha, int n_wanted, double *work,
                           Py_ssize_t *picks_out) noexcept nogil:
        """Forward selection, once the intercept is taken out of the nodes. `work` is all zeros."""
        cdef int i, j, width = m + 1, n_outputs = self.gradients.shape[0]
        cdef double *sums = work
        cdef double *slopes = sums + width * width
        cdef double *gram = slopes + n_outputs * width
        cdef double *left = gram + m * m
        cdef double mean
        self.add_sums(nodes, m, sums, slopes)
        for i in range(m):
            mean = sums[(i + 1) * width] / (sums[0] + 1e-30)
            for j in range(i + 1):
                gram[i * m + j] = sums[(i + 1) * width + j + 1] - mean * sums[(j + 1) * width]
                gram[j * m + i] = gram[i * m + j]
            gram[i * m + i] = max(gram[i * m + i], 0) + alpha
            for j in range(n_outputs):
                left[j * m + i] = slopes[j * width + i + 1] - mean * slopes[j * width]
        return select(gram, left, m, n_outputs, n_wanted, left + n_outputs * m, picks_out)

    def propose(self, ramps, const double[::1] strengths not None, extra,
                const float[:, ::1] inputs not None, const float[:, ::1] gradients not None,
                const float[:, ::1] hessians not None, double alpha, double margin, int n_rounds,
                int n_wanted):
        """Up to `n_wanted` nodes that together best fit the gradients, and at least one.

        The parents are drawn from `ramps` by their `strengths`. The nodes `extra` are candidates
        too. A sharp step must beat a ramp by `margin` noise variances. The rows must fill whole
        blocks of 64.
        """
        cdef int n_outputs = gradients.shape[0], n_children = n_rounds * PER_ROUND
        cdef int n_listed = min(self.settings.shortlist * n_wanted + 1, n_children)
        cdef int i, p, step, output, m = len(extra), most = n_listed + m
        cdef Py_ssize_t pick, n_chosen, n_earlier = len(ramps)
        if not (n_rounds > 0 < n_wanted and n_outputs > 0 < hessians.shape[0]
                and inputs.shape[1] == gradients.shape[1] == hessians.shape[1]
                and n_earlier == strengths.shape[0]):
            raise ValueError("The arrays do not match each other.")
        self.ramps.bind(inputs, self.most_columns)
        self.gradients, self.hessians = gradients, hessians
        if self.tile.shape[0] < (1 + most + n_outputs) * TILE_LD:
            self.tile = aligned((1 + most + n_outputs) * TILE_LD)

        # Each node's three arrays lie side by side in it.
        room = np.zeros((most + n_children + n_rounds * ELMX_PARENTS, 3, DEPTH), np.int32)
        cdef int[:, :, ::1] nodes = room
        cdef Node *listed = <Node *>&nodes[0, 0, 0]
        cdef Node *children = listed + most
        cdef Node *parents = children + n_children
        unpack(extra, inputs.shape[0], listed)
        self.draw_parents(ramps, strengths, n_rounds * ELMX_PARENTS, parents)
        cdef double[::1] gains = np.empty(n_children), unused = np.empty(n_children)
        cdef double[::1] sizes = np.empty(n_outputs)
        cdef double[::1] work = np.zeros((most + 1) * (3 * most + 2 * n_outputs + 4))
        chosen = np.zeros(most, np.intp)
        cdef Py_ssize_t[::1] picks = chosen
        with nogil:
            for i in range(n_outputs):
                sizes[i] = sqrt(total_of(&gradients[i, 0], inputs.shape[1], True)) + 1e-30
                sizes[i] += sizes[i - 1] if i else 0
            for step in range(n_rounds):
                for p in range(self.settings.n_children if step else 0):
                    parents[p] = children[take_largest(&unused[0], step * PER_ROUND)]
                # Each round fits one output, drawn by the size of its gradient.
                output = first_above(&sizes[0], n_outputs, self.uniform() * sizes[n_outputs - 1])
                i = step * PER_ROUND
                self.extend(parents, output, alpha, margin, children + i, &gains[i])
                memcpy(&unused[i], &gains[i], PER_ROUND * sizeof(double))
                parents += ELMX_PARENTS
            for _ in range(n_children):
                pick = take_largest(&gains[0], n_children)
                if m < most and self.is_monotone(children + pick):
                    listed[m] = children[pick]
                    m += 1
            if not m:
                for i in range(DEPTH):
                    listed[0].inputs[i] = -1
            n_chosen = self.choose(listed, max(m, 1), alpha, n_wanted, &work[0], &picks[0])
        inputs_of, slopes, offsets = room[chosen[:max(n_chosen, 1)]].swapaxes(0, 1).copy()
        return RampNodes(inputs_of, slopes.view(np.float32), offsets.view(np.float32))

    cdef void draw_parents(self, ramps, const double[::1] strengths, int count,
                           Node *out) except *:
        """Variations on nodes that are drawn by their strengths, or else constants."""
        cdef const double[::1] running = np.cumsum(strengths)
        cdef Py_ssize_t i, k, n = running.shape[0]
        if not (n and running[n - 1] > 0):
            for i in range(count):
                for k in range(DEPTH):
                    out[i].inputs[k] = -1
            return
        drawn = np.empty(count, np.intp)
        cdef Py_ssize_t[::1] picks = drawn
        for i in range(count):
            picks[i] = first_above(&running[0], n, self.uniform() * running[n - 1])
        unpack(ramps[drawn], self.ramps.inputs.shape[0], out)
        for i in range(count):
            self.vary(out + i)
