"""The searches that grow a layer of ramp nodes."""

import numpy as np

cimport cython
from libc.math cimport sqrt
from libc.string cimport memcpy, memset
from scipy.linalg.cython_blas cimport dgemv

from elmx._kernels.auto.nodes cimport aligned
from elmx._kernels.simd cimport (
    ELMX_BINS,
    ELMX_NODE_ROWS,
    ELMX_PARENTS,
    active_kernels,
    blas_int,
    elmx_cell,
)

N_PARENTS = ELMX_PARENTS
N_BINS = ELMX_BINS
RAMP_DEPTH = DEPTH

cdef enum:
    TILE_ROWS = 256
    TILE_LD = TILE_ROWS + 16
    # So many rows' terms stay in the level 2 cache while each column reads them.
    RUN_ROWS = 2048
    CELL = 2 * ELMX_PARENTS
    UNSORTED = -1


cdef void unpack(nodes, Py_ssize_t n_inputs, Node *out) except *:
    cdef const int[:, :] inputs = nodes.inputs
    cdef const float[:, :] slopes = nodes.slopes, offsets = nodes.offsets
    cdef Py_ssize_t i, k
    if not nodes.inputs.shape == nodes.slopes.shape == nodes.offsets.shape == (len(nodes), DEPTH):
        raise ValueError("The arrays do not match each other.")
    for i in range(inputs.shape[0]):
        for k in range(DEPTH):
            if inputs[i, k] >= n_inputs:
                raise ValueError("The arrays do not match each other.")
            out[i].inputs[k] = inputs[i, k]
            out[i].slopes[k], out[i].offsets[k] = slopes[i, k], offsets[i, k]


cdef inline int bin_of(float position) noexcept nogil:
    return <int>(position + <float>0.5) & (ELMX_BINS - 1)


@cython.final
cdef class RampSearch:
    """Finds the ramps that best extend `N_PARENTS` nodes. It keeps its buffers between searches.

    A column's rows are sorted by bin when it is first searched, so each bin's sum stays in
    registers. Its fullest bin is never read: that is the total less the others.
    """

    def __init__(self, const int[::1] n_bins not None, const int[::1] signs not None):
        counts = np.asarray(n_bins)
        if len(signs) != len(counts) or not ((counts > 0) & (counts <= ELMX_BINS)).all():
            raise ValueError("The arrays do not match each other.")
        self.n_bins, self.signs = n_bins, signs
        self.modes = np.empty(len(counts), np.int32)
        self.tile = aligned(ELMX_PARENTS * TILE_LD)
        self.terms, self.histograms = aligned(RUN_ROWS * CELL), aligned(CELL)

    cdef void bind(self, const float[:, ::1] inputs, Py_ssize_t n_columns) except *:
        """Take new rows, for searches of up to `n_columns` columns each."""
        cdef Py_ssize_t n = inputs.shape[1]
        if inputs.shape[0] != self.n_bins.shape[0] or not n or n % ELMX_NODE_ROWS:
            raise ValueError("The arrays do not match each other.")
        self.kernels, self.inputs, self.n_rows = active_kernels(True), inputs, n
        if n > self.capacity:
            self.capacity = n
            self.orders = np.empty((inputs.shape[0], n), np.uint16)
            self.ends = np.empty((inputs.shape[0], n // RUN_ROWS + 1, ELMX_BINS), np.uint16)
        if self.histograms.shape[0] < n_columns * ELMX_BINS * CELL:
            self.histograms = aligned(n_columns * ELMX_BINS * CELL)
        self.modes[:] = UNSORTED

    cdef void fill(self, const Node *nodes, int m, Py_ssize_t start, int count, float *out,
                   Py_ssize_t ld) noexcept nogil:
        cdef int i
        for i in range(m):
            self.kernels.ramps(nodes[i].inputs, nodes[i].slopes, nodes[i].offsets, 1, DEPTH,
                               &self.inputs[0, start], self.n_rows, out + i * ld, count, ld)

    cdef void sort_rows(self, int column) noexcept nogil:
        """A counting sort within each run of rows, without those in the fullest bin."""
        cdef const float *line = &self.inputs[column, 0]
        cdef unsigned short *order
        cdef unsigned short *ends
        cdef unsigned short kept[RUN_ROWS]
        cdef unsigned char bins[RUN_ROWS]
        cdef int places[ELMX_BINS]
        cdef int b, r, count, n_kept, total, mode = 0
        cdef Py_ssize_t run
        memset(places, 0, sizeof(places))
        for r in range(ELMX_NODE_ROWS):
            places[bin_of(line[r])] += 1
        for b in range(self.n_bins[column]):
            if places[b] > places[mode]:
                mode = b
        self.modes[column] = mode
        for run in range((self.n_rows + RUN_ROWS - 1) // RUN_ROWS):
            order, ends = &self.orders[column, run * RUN_ROWS], &self.ends[column, run, 0]
            count, n_kept = min(RUN_ROWS, self.n_rows - run * RUN_ROWS), 0
            for r in range(count):
                bins[r] = bin_of(line[run * RUN_ROWS + r])
            for r in range(count):
                kept[n_kept] = r
                n_kept += bins[r] != mode
            if self.n_bins[column] == 2:
                memcpy(order, kept, n_kept * sizeof(unsigned short))
                ends[0], ends[1] = n_kept * mode, n_kept
                continue
            memset(places, 0, sizeof(places))
            for r in range(n_kept):
                places[bins[kept[r]]] += 1
            total = 0
            for b in range(ELMX_BINS):
                places[b], total = total, total + places[b]
                ends[b] = total
            for r in range(n_kept):
                b = bins[kept[r]]
                order[places[b]] = kept[r]
                places[b] += 1

    cdef void search(self, const Node *parents, const float *gradients, const float *hessians,
                     const int *columns, int n_columns, const double *spans, int n_spans,
                     float alpha, float margin, elmx_ramps *out) noexcept nogil:
        cdef elmx_cell *terms = <elmx_cell *>&self.terms[0]
        cdef elmx_cell *histograms = <elmx_cell *>&self.histograms[0]
        cdef elmx_cell total
        cdef Py_ssize_t run, part, start, stop
        cdef int c, column, count
        memset(&total, 0, sizeof(total))
        for c in range(n_columns):
            memset(histograms + c * ELMX_BINS, 0, self.n_bins[columns[c]] * sizeof(elmx_cell))
            if self.n_bins[columns[c]] > 1 and self.modes[columns[c]] == UNSORTED:
                self.sort_rows(columns[c])
        for run in range((self.n_rows + RUN_ROWS - 1) // RUN_ROWS):
            stop = min((run + 1) * RUN_ROWS, self.n_rows)
            for part in range((stop - run * RUN_ROWS + TILE_ROWS - 1) // TILE_ROWS):
                start = run * RUN_ROWS + part * TILE_ROWS
                count = min(TILE_ROWS, stop - start)
                self.fill(parents, ELMX_PARENTS, start, count, &self.tile[0], TILE_LD)
                self.kernels.parent_terms(&self.tile[0], count, TILE_LD, gradients + start,
                                          hessians + start, terms + part * TILE_ROWS, &total)
            for c in range(n_columns):
                column = columns[c]
                if self.n_bins[column] > 1:
                    self.kernels.histogram(terms, &self.orders[column, run * RUN_ROWS],
                                           &self.ends[column, run, 0], self.n_bins[column],
                                           histograms + c * ELMX_BINS)
        memset(out, 0, n_columns * sizeof(elmx_ramps))
        for c in range(n_columns):
            column = columns[c]
            if self.n_bins[column] > 1:
                self.kernels.scan(histograms + c * ELMX_BINS, self.n_bins[column],
                                  self.modes[column], &total, spans, n_spans, self.signs[column],
                                  alpha, margin, out + c)

    def best_ramps(self, parents, const float[:, ::1] inputs not None,
                   const float[::1] gradients not None, const float[::1] hessians not None,
                   const int[::1] columns not None, const double[:, ::1] spans not None,
                   float alpha, float margin):
        """For each parent node p and column, the rising ramp φ that best divides p.

        Its gain is twice the fall in the loss from a ridge Newton step on p·φ and p·(1 − φ), less
        that from a step on p. Inputs are rounded to their bins, and their rows must fill whole
        blocks of 64. A ramp is tried over each of `spans`: a start and an end, as shares of the
        bins. So is every single-bin step, whose gain is `margin` less. Where a column's sign is 1
        or −1, the step must rise or fall with it.

        Returns the gains, slopes and offsets, each of shape (columns, parents).
        """
        cdef Node nodes[ELMX_PARENTS]
        chosen = np.asarray(columns)
        if not (len(parents) == ELMX_PARENTS and inputs.shape[1] == len(gradients) == len(hessians)
                and len(chosen) and ((chosen >= 0) & (chosen < inputs.shape[0])).all()
                and spans.shape[0] > 0 and spans.shape[1] == 2):
            raise ValueError("The arrays do not match each other.")
        self.bind(inputs, len(chosen))
        unpack(parents, inputs.shape[0], nodes)
        result = np.empty((len(chosen), 3, ELMX_PARENTS), np.float32)
        cdef float[:, :, ::1] found = result
        self.search(nodes, &gradients[0], &hessians[0], &columns[0], len(chosen), &spans[0, 0],
                    spans.shape[0], alpha, margin, <elmx_ramps *>&found[0, 0, 0])
        return result.swapaxes(0, 1)


cdef Py_ssize_t select(const double *gram, double *left, int m, int n_outputs, int n_wanted,
                       double *work, Py_ssize_t *picks_out) noexcept nogil:
    """`forward_select`, which uses up the correlations `left`. `work` has n_wanted + 2 lines."""
    cdef blas_int size = m, step = 0, stride = 1
    cdef double *norms = work
    cdef double *energy = work + m
    cdef double *factor = work + 2 * m
    cdef double *row
    cdef double best, scale, along, one = 1, minus_one = -1
    cdef Py_ssize_t i, j, pick
    for i in range(m):
        norms[i] = gram[i * m + i]
    while step < min(n_wanted, m):
        memset(energy, 0, m * sizeof(double))
        for j in range(n_outputs):
            for i in range(m):
                energy[i] += left[j * m + i] * left[j * m + i]
        pick, best = -1, 0
        for i in range(m):
            if norms[i] > 0 and energy[i] > best * norms[i]:
                pick, best = i, energy[i] / norms[i] * (1 + 1e-4)
        if pick < 0:
            break
        # One more row of a pivoted Cholesky factor.
        row = factor + step * m
        memcpy(row, gram + pick * m, m * sizeof(double))
        dgemv("N", &size, &step, &minus_one, factor, &size, factor + pick, &size, &one, row,
              &stride)
        scale = 1 / sqrt(norms[pick])
        for i in range(m):
            row[i] *= scale
            norms[i] -= row[i] * row[i]
        for j in range(n_outputs):
            along = left[j * m + pick] * scale
            for i in range(m):
                left[j * m + i] -= along * row[i]
        norms[pick], picks_out[step] = 0, pick
        step += 1
    return step


def forward_select(const double[:, ::1] gram not None, correlations, int n_wanted):
    """Choose candidates one by one, each reducing the residual most given those before it.

    `gram` is their symmetric Gram matrix, ridge included, and `correlations` their products
    with the residual, of shape (outputs, candidates). Returns fewer if the rest add nothing.
    """
    cdef double[:, ::1] left = np.array(correlations, np.float64, order="C")
    cdef int m = gram.shape[0]
    cdef Py_ssize_t count
    if not (0 < m == gram.shape[1] == left.shape[1] and left.shape[0]):
        raise ValueError("The correlations do not match the Gram matrix.")
    chosen = np.empty(m, np.intp)
    cdef Py_ssize_t[::1] picks = chosen
    cdef double[::1] work = np.empty((min(max(n_wanted, 0), m) + 2) * m)
    with nogil:
        count = select(&gram[0, 0], &left[0, 0], m, left.shape[0], n_wanted, &work[0], &picks[0])
    return chosen[:count]
