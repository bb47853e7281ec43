cimport cython

from elmx._kernels.simd cimport elmx_kernels, elmx_ramps

cdef enum:
    DEPTH = 6

# A product of ramps, as a row of `RampNodes`.
ctypedef struct Node:
    int inputs[DEPTH]
    float slopes[DEPTH]
    float offsets[DEPTH]


cdef void unpack(nodes, Py_ssize_t n_inputs, Node *out) except *
cdef Py_ssize_t select(const double *gram, double *left, int m, int n_outputs, int n_wanted,
                       double *work, Py_ssize_t *picks_out) noexcept nogil


@cython.final
cdef class RampSearch:
    cdef elmx_kernels kernels
    cdef const float[:, ::1] inputs
    cdef const int[::1] n_bins, signs
    cdef Py_ssize_t n_rows, capacity
    cdef unsigned short[:, ::1] orders
    cdef unsigned short[:, :, ::1] ends
    cdef int[::1] modes
    cdef float[::1] tile, terms, histograms

    cdef void bind(self, const float[:, ::1] inputs, Py_ssize_t n_columns) except *
    cdef void fill(self, const Node *nodes, int m, Py_ssize_t start, int count, float *out,
                   Py_ssize_t ld) noexcept nogil
    cdef void sort_rows(self, int column) noexcept nogil
    cdef void search(self, const Node *parents, const float *gradients, const float *hessians,
                     const int *columns, int n_columns, const double *spans, int n_spans,
                     float alpha, float margin, elmx_ramps *out) noexcept nogil
