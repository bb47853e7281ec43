cimport cython

from elmx._kernels.simd cimport elmx_kernels


cdef float[::1] aligned(Py_ssize_t n_values)


@cython.final
cdef class Walk:
    cdef elmx_kernels kernels
    cdef const float[:, :] source
    cdef const float[:, ::1] centres
    cdef const float[:, ::1] slopes, offsets
    cdef const int[:, ::1] lines
    cdef bint is_copied
    cdef int[:, ::1] which
    cdef int[::1] used
    cdef float[::1] inputs, tile
    cdef float *values
    cdef int kind, m, n_used, capacity, count, padded
    cdef Py_ssize_t start, ld

    cdef void bind_ramps(self, nodes) except *
    cdef bint advance(self) noexcept nogil
    cdef void fill(self, int first, int count) noexcept nogil
    cdef void load(self, const float *line, float *out) noexcept nogil
