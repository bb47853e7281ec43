# `blas_int`, the type of every integer passed to SciPy's BLAS and LAPACK. The build writes this.
include "blas_int.pxi"

cdef extern from "c/kernels.h" nogil:
    enum:
        ELMX_VECTOR_BYTES
        ELMX_PANEL
        ELMX_SOFT_CLIP
        ELMX_FAF
        ELMX_SIGMOID
        ELMX_TANH
        ELMX_RELU
        ELMX_HARDLIM
        ELMX_GAUSSIAN
        ELMX_GAUSSIAN_SIGNED
        ELMX_MULTIQUADRIC
        ELMX_LAPLACIAN
        ELMX_ANGULAR
        ELMX_NODE_ROWS
        ELMX_NODE_MANHATTAN
        ELMX_NODE_LAPLACE
        ELMX_NODE_MATERN
        ELMX_NODE_GAUSSIAN
        ELMX_PARENTS
        ELMX_BINS
        ELMX_FITS

    ctypedef struct elmx_cell:
        pass

    ctypedef struct elmx_ramps:
        float *gain
        float *slope
        float *offset

    ctypedef struct elmx_activation:
        int kind
        double s0, a, c, sigma
        const float *ratio

    ctypedef struct elmx_kernels:
        void (*activate)(const elmx_activation *, void *, int, int, ptrdiff_t,
                         const void *, const void *, const void *) noexcept nogil
        void (*scale)(void *, int, int, ptrdiff_t, const void *) noexcept nogil
        double (*squared_error)(const void *, const void *, int, int, ptrdiff_t) noexcept nogil
        void (*combine)(const void *, ptrdiff_t, ptrdiff_t, int, int,
                        const void *, void *, int, ptrdiff_t) noexcept nogil
        void (*cross)(const void *, int, const void *, int, int, ptrdiff_t,
                      double *, ptrdiff_t) noexcept nogil
        void (*rotate_in)(const double *, double, double *, ptrdiff_t, double *) noexcept nogil
        void (*substitute_back)(const double *, ptrdiff_t, double *) noexcept nogil
        void (*substitute_forward)(const double *, ptrdiff_t, double *) noexcept nogil
        void (*radial)(int, const float *, int, int, const float *, float *, int,
                       ptrdiff_t) noexcept nogil
        void (*ramps)(const int *, const float *, const float *, int, int, const float *,
                      ptrdiff_t, float *, int, ptrdiff_t) noexcept nogil
        void (*scaled_copy)(const float *, int, int, ptrdiff_t, const float *,
                            float *) noexcept nogil
        int (*row_ramps)(const int *, const float *, const float *, int, int, const float *, int,
                         float *) noexcept nogil
        double (*row_weigh)(const double *, int, int, const float *) noexcept nogil
        void (*parent_terms)(const float *, int, ptrdiff_t, const float *, const float *,
                             elmx_cell *, elmx_cell *) noexcept nogil
        void (*histogram)(const elmx_cell *, const unsigned short *, const unsigned short *, int,
                          elmx_cell *) noexcept nogil
        void (*scan)(elmx_cell *, int, int, const elmx_cell *, const double *, int, float, float,
                     float, elmx_ramps *) noexcept nogil
        void (*sparse_product)(const int *, const int *, const float *, ptrdiff_t, const float *,
                               const float *, float *, float *) noexcept nogil
        void (*log_loss)(int, const float *, const float *, const float *, int, ptrdiff_t, float *,
                         float *) noexcept nogil
        void (*dots)(const float *, const float *, ptrdiff_t, float *) noexcept nogil
        void (*descend)(const float *, const float *, const float *, const float *, ptrdiff_t,
                        float *, float *, float *) noexcept nogil
        void (*redirect)(const float *, const float *, const float *, float, ptrdiff_t, float *,
                         float *) noexcept nogil
        void (*weigh)(const double *, int, int, const float *, double *, int,
                      ptrdiff_t) noexcept nogil
        void (*add_line)(const float *, float, float, int, float *) noexcept nogil
        void (*move_absolute)(const float *, float, float, int, float *) noexcept nogil
        void (*add_distances)(int, const float *, float, int, float *) noexcept nogil
        void (*weigh_profile)(int, const float *, int, const float *, int, ptrdiff_t,
                              double *) noexcept nogil

cdef elmx_kernels active_kernels(bint single) noexcept nogil
cdef elmx_activation unpack_activation(activation) except *
