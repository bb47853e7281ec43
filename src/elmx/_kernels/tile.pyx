"""Walks a table in tiles of rows, and builds each tile of a hidden matrix in cache."""

import numpy as np

from elmx._kernels.faf_ratio import faf_ratio

cimport cython
from cpython.bytearray cimport PyByteArray_AS_STRING, PyByteArray_FromStringAndSize
from libc.math cimport sqrt
from libc.string cimport memcpy, memset

from elmx._kernels.simd cimport (
    ELMX_FAF,
    ELMX_GAUSSIAN,
    ELMX_SOFT_CLIP,
    ELMX_VECTOR_BYTES,
    active_kernels,
    unpack_activation,
)

cdef enum:
    # Long lines spread the cost of summing each dot product's lanes.
    LINE_BYTES = 2048
    DOUBLE_LANES = ELMX_VECTOR_BYTES // 8

cdef object FLOAT32 = np.dtype(np.float32), FLOAT64 = np.dtype(np.float64)
cdef elmx_activation SOFT_CLIP = elmx_activation(ELMX_SOFT_CLIP, 0, 0, 0, 1, NULL)


cdef void require_shape(name, array, tuple shape) except *:
    if array.shape != shape:
        raise ValueError(f"The {name} must have shape {shape}; got {array.shape}.")


cdef void require_float64(name, array) except *:
    if array.dtype != FLOAT64:
        raise ValueError(f"The {name} must have dtype float64; got {array.dtype}.")


cdef tuple center_and_factor(scaling, Py_ssize_t n):
    if scaling is None:
        return np.zeros(n), np.ones(n)
    require_shape("centres", scaling.center, (n,))
    require_shape("scale factors", scaling.factor, (n,))
    return scaling.center, scaling.factor


cdef tuple sparse_form(X, center, factor, bint soft_clip):
    """Scaling moves zero to an origin. Each row starts there, and its stored entries correct that.

    Far from the data, that correction would cancel too many digits. Such a column is hardly
    ever zero, so it gets an entry in every row and no origin.
    """
    origin = -center * factor
    if soft_clip:
        origin /= np.hypot(1, origin / 4)
    far = np.flatnonzero(np.abs(origin) > 16)
    if len(far):
        entries, n = X.tocoo(), X.shape[0]
        values = np.append(entries.data, np.zeros(n * len(far)))
        rows = np.append(entries.row, np.repeat(np.arange(n), len(far)))
        X = type(X)((values, (rows, np.append(entries.col, np.tile(far, n)))), X.shape)
        X.sum_duplicates()  # SciPy 1.13.0 does not do so when it builds the matrix.
        origin[far] = 0
    return X, origin


cdef void clear_padding(bint single, void *lines, Py_ssize_t n_lines, Py_ssize_t count,
                        Py_ssize_t padded, Py_ssize_t ld) noexcept nogil:
    """Zero each line from `count` on. That lies within its last vector, so one mask serves."""
    cdef Py_ssize_t i, j, size = 4 if single else 8
    cdef unsigned char[ELMX_VECTOR_BYTES] mask
    cdef unsigned char *last = <unsigned char *>lines + padded * size - ELMX_VECTOR_BYTES
    for i in range(ELMX_VECTOR_BYTES):
        mask[i] = 255 if i < ELMX_VECTOR_BYTES - (padded - count) * size else 0
    for j in range(n_lines):
        for i in range(ELMX_VECTOR_BYTES):
            last[j * ld * size + i] &= mask[i]


@cython.final
cdef class Tile:
    """Work space for one pass over `rows`. Without `layers`, X itself is the hidden matrix.

    Every value is multiplied by the root of its row's weight, so plain products of lines
    are the weighted ones.
    """

    def __init__(self, rows, layers, bint intercept=False, bint single=False,
                 int line_bytes=LINE_BYTES):
        cdef int lanes = ELMX_VECTOR_BYTES // (4 if single else 8)
        self.single = single
        self.kernels = active_kernels(single)
        self.buffers = []
        self.intercept = intercept
        self.bind_rows(rows)
        self.bind_targets(rows)
        self.bind_layers(layers)

        self.capacity = lanes * max(
            1, min(line_bytes // ELMX_VECTOR_BYTES, (self.n_rows + lanes - 1) // lanes)
        )
        # Lines an odd number of cache lines apart do not evict each other.
        self.ld = lanes * ((self.capacity // lanes) | 1)
        self.columns = self.allocate(self.n_columns * self.ld)
        self.targets = self.allocate((self.n_outputs + 2) * self.ld)
        self.root_weights = self.at(self.targets, self.n_outputs * self.ld)
        self.row_norms = self.at(self.root_weights, self.ld)
        if self.sparse:
            self.sparse_dots = self.allocate(self.width)
        elif self.explicit:
            self.inputs = self.at(self.columns, self.intercept * self.ld)
        else:
            self.inputs = self.allocate(self.n_features * self.ld)
            if self.n_rows == 1 and self.width >= DOUBLE_LANES and not (single or self.radial):
                self.row_nodes = <double *>self.allocate(self.width)

    cdef void *allocate(self, Py_ssize_t n_values) except NULL:
        """Aligned room in the tile's precision, which lives as long as the tile."""
        room = PyByteArray_FromStringAndSize(
            NULL, n_values * (4 if self.single else 8) + ELMX_VECTOR_BYTES
        )
        self.buffers.append(room)
        cdef char *start = PyByteArray_AS_STRING(room)
        return start + (-<size_t>start) % ELMX_VECTOR_BYTES

    cdef const void *convert(self, array) except NULL:
        """The values of `array`, contiguous and in the tile's precision."""
        if self.single and array.dtype != FLOAT32:
            with np.errstate(over="ignore"):
                array = np.ascontiguousarray(array, FLOAT32)
        else:
            array = np.ascontiguousarray(array, FLOAT32 if self.single else FLOAT64)
        self.buffers.append(array)
        return address_of(array)

    cdef const double *doubles(self, array) except? NULL:
        """Likewise, but always in float64."""
        array = np.ascontiguousarray(array, FLOAT64)
        self.buffers.append(array)
        return <const double *>address_of(array)

    cdef void bind_rows(self, rows) except *:
        cdef Py_ssize_t i, n_table
        X, index = rows.X, rows.index
        n_table, self.n_features = X.shape
        self.n_rows = len(rows)
        if isinstance(index, range):
            self.first_row = index.start
            if len(index) and not (index.step == 1 and 0 <= index.start < index.stop <= n_table):
                raise ValueError("The range of rows lies outside the table.")
        elif index is not None:
            self.indexed, self.index = True, index
            for i in range(self.n_rows):
                if <size_t>self.index[i] >= <size_t>n_table:
                    raise ValueError("A row number lies outside the table.")
        center, factor = center_and_factor(rows.scaling, self.n_features)
        self.center, self.factor = self.doubles(center), self.doubles(factor)
        self.soft_clip = rows.scaling is not None and rows.scaling.soft_clip
        if rows.weights is not None:
            require_shape("weights", rows.weights, (n_table,))
            self.weighted, self.weights = True, rows.weights

        if not isinstance(X, np.ndarray):
            self.sparse = True
            X, origin = sparse_form(rows.pick(X), center, factor, self.soft_clip)
            self.origin, self.origin_norm = origin, origin @ origin
            self.nonzeros = np.ascontiguousarray(X.data, np.float64)
            self.nonzero_columns = np.ascontiguousarray(X.indices, np.intp)
            self.row_starts = np.ascontiguousarray(X.indptr, np.intp)
            return
        self.buffers.append(X)
        self.row_stride, self.column_stride = X.strides
        self.dense_single = X.dtype == FLOAT32
        if self.n_rows and not self.dense_single:
            require_float64("table", X)
        self.dense = <const char *>address_of(X)

    cdef void bind_targets(self, rows) except *:
        cdef Py_ssize_t i
        if rows.targets is None:
            return
        self.n_outputs = rows.n_outputs
        if rows.n_classes:
            require_shape("labels", rows.targets, (rows.X.shape[0],))
            self.labelled, self.labels = True, rows.targets
            for i in range(self.n_rows):
                if <size_t>self.labels[self.row(i)] >= <size_t>self.n_outputs:
                    raise ValueError("A class index is out of range.")
        else:
            require_shape("targets", rows.targets, (rows.X.shape[0], self.n_outputs))
            require_float64("targets", rows.targets)
            self.buffers.append(rows.targets)
            self.target_values = <const char *>address_of(rows.targets)
            self.target_row_stride, self.target_column_stride = rows.targets.strides
            center, factor = center_and_factor(rows.target_scaling, self.n_outputs)
            self.target_center, self.target_factor = self.doubles(center), self.doubles(factor)

    cdef void bind_layers(self, layers) except *:
        self.explicit = layers is None
        if self.explicit:
            if self.sparse:
                raise ValueError("An explicit hidden matrix must be dense.")
            self.n_layers, self.width = 1, self.n_features
        else:
            theta = layers.theta
            self.n_layers, _, self.width = theta.shape
            require_shape("layers", theta, (self.n_layers, self.n_features + 1, self.width))
            if theta.size == 0:
                raise ValueError("The layers have no nodes.")
            self.n_direct = layers.width - self.width
            if not 0 <= self.n_direct <= (0 if self.sparse else self.n_features):
                raise ValueError("Direct links must come from the columns of a dense table.")
            self.activation = unpack_activation(layers.activation)
            self.radial = self.activation.kind >= ELMX_GAUSSIAN
            if self.single and self.activation.kind == ELMX_FAF:
                ratio = faf_ratio(layers.activation)
                if ratio is not None:
                    self.activation.ratio = <const float *>self.convert(ratio)
            self.theta = self.convert(theta)
            if self.radial or self.sparse:
                weights = theta[:, :self.n_features]
            if self.radial:
                self.node_norms = self.convert(np.einsum("pdw,pdw->pw", weights, weights))
            if self.sparse:
                self.origin_dots = np.ascontiguousarray(np.asarray(self.origin) @ weights)
        self.n_columns = self.intercept + self.width + self.n_direct

    cdef const void *bind_coef(self, coef) except NULL:
        """Check and convert output weights of shape (layers, columns, outputs)."""
        require_shape("output weights", coef, (self.n_layers, self.n_columns, coef.shape[2]))
        if coef.size == 0:
            raise ValueError("The output weights are empty.")
        return self.convert(coef)

    cdef bint advance(self) noexcept nogil:
        """Load the next rows. False when there are none."""
        cdef int r, lanes = ELMX_VECTOR_BYTES // (4 if self.single else 8)
        cdef double root
        self.start += self.count
        self.count = min(self.capacity, self.n_rows - self.start)
        if self.count == 0:
            return False
        self.padded = (self.count + lanes - 1) // lanes * lanes
        for r in range(self.padded):
            root = r < self.count
            if self.weighted and r < self.count:
                root = sqrt(self.weights[self.row(r)])
            put(self.single, self.root_weights, r, root)
        if not self.sparse:
            self.load_dense()
        if self.n_outputs:
            self.load_targets()
        return True

    cdef void load_dense(self) noexcept nogil:
        cdef const char *row
        cdef const double *center = self.center
        cdef const double *factor = self.factor
        cdef Py_ssize_t k, r, ld = self.ld, stride = self.column_stride
        cdef bint single = self.single, dense_single = self.dense_single
        cdef void *inputs = self.inputs
        cdef Py_ssize_t n_features = self.n_features
        cdef double value
        for r in range(self.count):
            row = self.dense + self.row(r) * self.row_stride
            for k in range(n_features):
                value = get(dense_single, row + k * stride, 0)
                put(single, inputs, k * ld + r, (value - center[k]) * factor[k])
        for r in range(self.count, self.padded):
            for k in range(self.n_features):
                put(single, inputs, k * ld + r, 0)
        if self.soft_clip:
            self.kernels.activate(&SOFT_CLIP, inputs, self.n_features, self.padded, ld,
                                  NULL, NULL, NULL)
        if self.radial:
            memset(self.row_norms, 0, self.padded * (4 if single else 8))
            for k in range(self.n_features):
                for r in range(self.padded):
                    value = get(single, inputs, k * ld + r)
                    put(single, self.row_norms, r, get(single, self.row_norms, r) + value * value)

    cdef void load_targets(self) noexcept nogil:
        """Also note which outputs are not all zero: with rows sorted by class, few are."""
        cdef Py_ssize_t k, r
        cdef const char *column
        cdef double value
        memset(self.targets, 0, self.n_outputs * self.ld * (4 if self.single else 8))
        if self.labelled:
            self.first_output, self.last_output = self.n_outputs, 0
            for r in range(self.count):
                k = self.labels[self.row(r)]
                put(self.single, self.targets, k * self.ld + r,
                    get(self.single, self.root_weights, r))
                self.first_output = min(self.first_output, k)
                self.last_output = max(self.last_output, k + 1)
            return
        self.first_output, self.last_output = 0, self.n_outputs
        for k in range(self.n_outputs):
            column = self.target_values + k * self.target_column_stride
            for r in range(self.count):
                value = get(False, column + self.row(r) * self.target_row_stride, 0)
                value -= self.target_center[k]
                put(self.single, self.targets, k * self.ld + r,
                    value * self.target_factor[k] * get(self.single, self.root_weights, r))

    cdef void multiply_sparse(self, const void *weights, int layer, void *nodes) noexcept nogil:
        cdef Py_ssize_t entry, j, k, r, width = self.width
        cdef bint single = self.single
        cdef void *dots = self.sparse_dots
        cdef double value, norm
        for r in range(self.padded):
            norm = self.origin_norm
            for j in range(width):
                put(single, dots, j, self.origin_dots[layer, j])
            if r < self.count:
                for entry in range(self.row_starts[self.start + r],
                                   self.row_starts[self.start + r + 1]):
                    k = self.nonzero_columns[entry]
                    value = (self.nonzeros[entry] - self.center[k]) * self.factor[k]
                    if self.soft_clip:
                        value = max(min(value, 1e15), -1e15)
                        value /= sqrt(1 + value * value / 16)
                    norm += value * value - self.origin[k] * self.origin[k]
                    value -= self.origin[k]
                    for j in range(width):
                        put(single, dots, j,
                            get(single, dots, j) + value * get(single, weights, k * width + j))
            put(single, self.row_norms, r, max(norm, 0))
            for j in range(width):
                put(single, nodes, j * self.ld + r, get(single, dots, j))

    cdef void fill_row_nodes(self, const double *weights) noexcept nogil:
        """A lone row gets the values that a longer tile gives, with vectors along the nodes."""
        cdef int j, width = self.width, last = width - DOUBLE_LANES
        cdef const double *biases = weights + <Py_ssize_t>self.n_features * width
        cdef double *values = self.row_nodes
        self.kernels.combine(self.inputs, 1, self.ld, 1, self.n_features, weights, values,
                             width // DOUBLE_LANES * DOUBLE_LANES, width)
        self.kernels.combine(self.inputs, 1, self.ld, 1, self.n_features, weights + last,
                             values + last, DOUBLE_LANES, width)
        for j in range(width):
            values[j] += biases[j]
        self.kernels.activate(&self.activation, values, 1, width, 0, NULL, NULL, NULL)

    cdef void fill_columns(self, int layer) noexcept nogil:
        """Compute one layer's nodes for the loaded rows, into `columns`."""
        cdef void *nodes = self.at(self.columns, self.intercept * self.ld)
        cdef Py_ssize_t j, width = self.width, n_weights = self.n_features * width
        cdef const void *weights
        if self.intercept:
            memcpy(self.columns, self.root_weights, self.padded * (4 if self.single else 8))
        if self.row_nodes != NULL:
            self.fill_row_nodes(<const double *>self.theta + layer * (n_weights + width))
            memset(nodes, 0, width * self.ld * sizeof(double))
            for j in range(width):
                (<double *>nodes)[j * self.ld] = self.row_nodes[j]
        elif not self.explicit:
            weights = self.at(self.theta, layer * (n_weights + width))
            if self.sparse:
                self.multiply_sparse(weights, layer, nodes)
            else:
                self.kernels.combine(weights, 1, width, width, self.n_features, self.inputs,
                                     nodes, self.padded, self.ld)
            self.kernels.activate(
                &self.activation, nodes, width, self.padded, self.ld, self.at(weights, n_weights),
                self.at(self.node_norms, layer * width) if self.radial else NULL, self.row_norms,
            )
            if self.count < self.padded:
                clear_padding(self.single, nodes, width, self.count, self.padded, self.ld)
        if self.n_direct:
            memcpy(self.at(nodes, width * self.ld),
                   self.at(self.inputs, (self.n_features - self.n_direct) * self.ld),
                   self.n_direct * self.ld * (4 if self.single else 8))
            width += self.n_direct
        if self.weighted:
            self.kernels.scale(nodes, width, self.padded, self.ld, self.root_weights)

    cdef void add_gram(self, int layer, double *sums) noexcept nogil:
        """Add the loaded rows to one layer's HᵀH, and to TᵀH below it."""
        cdef Py_ssize_t m = self.n_columns
        self.fill_columns(layer)
        self.kernels.cross(self.columns, m, self.columns, m, self.padded, self.ld, sums, m)
        if self.n_outputs:
            self.kernels.cross(
                self.at(self.targets, self.first_output * self.ld),
                self.last_output - self.first_output, self.columns, m, self.padded, self.ld,
                sums + (m + self.first_output) * m, m,
            )

    cdef void apply_coef(self, const void *coef, int layer, int n_outputs,
                         void *out) noexcept nogil:
        """Compute one layer's outputs for the loaded rows, one line each."""
        self.fill_columns(layer)
        self.kernels.combine(self.at(coef, <Py_ssize_t>layer * self.n_columns * n_outputs), 1,
                             n_outputs, n_outputs, self.n_columns, self.columns, out,
                             self.padded, self.ld)
