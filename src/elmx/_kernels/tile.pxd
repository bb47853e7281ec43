cimport cython
from cpython.buffer cimport PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer

from elmx._kernels.simd cimport elmx_activation, elmx_kernels


@cython.final
cdef class Tile:
    cdef elmx_kernels kernels
    cdef bint single
    cdef list buffers

    # The table.
    cdef Py_ssize_t n_rows, first_row
    cdef int n_features, n_outputs
    cdef const char *dense
    cdef bint dense_single, sparse, indexed, weighted, labelled, soft_clip
    cdef Py_ssize_t row_stride, column_stride
    cdef const double[::1] nonzeros
    cdef const Py_ssize_t[::1] nonzero_columns, row_starts, index, labels
    cdef const double[::1] weights
    cdef const double *center
    cdef const double *factor
    cdef const double *target_center
    cdef const double *target_factor
    cdef const char *target_values
    cdef Py_ssize_t target_row_stride, target_column_stride

    # The layers. The columns are a constant if asked, the nodes, then the last `n_direct` inputs.
    cdef int n_layers, width, intercept, n_direct, n_columns
    cdef bint explicit, radial
    cdef elmx_activation activation
    cdef const void *theta
    cdef const void *node_norms
    cdef const double[::1] origin
    cdef const double[:, ::1] origin_dots
    cdef double origin_norm

    # The loaded rows: `count` of them, padded with zeros to `padded`, in lines `ld` apart.
    cdef Py_ssize_t start, ld
    cdef int capacity, count, padded, first_output, last_output
    cdef void *inputs
    cdef void *columns
    cdef void *targets
    cdef void *root_weights
    cdef void *row_norms
    cdef void *sparse_dots
    cdef double *row_nodes

    cdef void *allocate(self, Py_ssize_t n_values) except NULL
    cdef const void *convert(self, array) except NULL
    cdef const double *doubles(self, array) except? NULL
    cdef void bind_rows(self, rows) except *
    cdef void bind_targets(self, rows) except *
    cdef void bind_layers(self, layers) except *
    cdef const void *bind_coef(self, coef) except NULL

    cdef bint advance(self) noexcept nogil
    cdef void load_dense(self) noexcept nogil
    cdef void load_targets(self) noexcept nogil
    cdef void multiply_sparse(self, const void *weights, int layer, void *nodes) noexcept nogil
    cdef void fill_row_nodes(self, const double *weights) noexcept nogil
    cdef void fill_columns(self, int layer) noexcept nogil
    cdef void add_gram(self, int layer, double *sums) noexcept nogil
    cdef void apply_coef(self, const void *coef, int layer, int n_outputs,
                         void *out) noexcept nogil

    cdef inline Py_ssize_t row(self, Py_ssize_t r) noexcept nogil:
        """The table row in place r of the tile."""
        return self.index[self.start + r] if self.indexed else self.first_row + self.start + r

    cdef inline void *at(self, const void *base, Py_ssize_t offset) noexcept nogil:
        return <char *>base + offset * (4 if self.single else 8)


cdef inline void *address_of(array) except? NULL:
    """Where an array's first value is. A typed view is slow to make, beside the work on one row."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_STRIDES)
    cdef void *first = view.buf
    PyBuffer_Release(&view)
    return first


cdef inline double get(bint single, const void *values, Py_ssize_t i) noexcept nogil:
    return (<const float *>values)[i] if single else (<const double *>values)[i]


cdef inline void put(bint single, void *values, Py_ssize_t i, double value) noexcept nogil:
    if single:
        (<float *>values)[i] = <float>value
    else:
        (<double *>values)[i] = value
