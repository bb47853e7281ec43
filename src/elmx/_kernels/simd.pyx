"""Chooses the instruction set, and fills its gaps with BLAS."""

from scipy.linalg.cython_blas cimport dgemm, dsyrk, sgemm

cdef extern from "c/kernels.h" nogil:
    int elmx_best_level()
    const elmx_kernels *elmx_kernels_at(int level, int single)

KINDS = {
    "faf": ELMX_FAF,
    "sigmoid": ELMX_SIGMOID,
    "tanh": ELMX_TANH,
    "relu": ELMX_RELU,
    "hardlim": ELMX_HARDLIM,
    "gaussian": ELMX_GAUSSIAN,
    "gaussian_signed": ELMX_GAUSSIAN_SIGNED,
    "multiquadric": ELMX_MULTIQUADRIC,
    "laplacian": ELMX_LAPLACIAN,
    "angular": ELMX_ANGULAR,
}
RADIAL = frozenset(name for name, kind in KINDS.items() if kind >= ELMX_GAUSSIAN)
INSTRUCTION_SETS = ("baseline", "avx2", "avx512")[: elmx_best_level() + 1]

cdef int level = elmx_best_level()


def instruction_set():
    return INSTRUCTION_SETS[level]


def use_instruction_set(name):
    global level
    if name not in INSTRUCTION_SETS:
        raise ValueError(
            f"The instruction set must be one of {', '.join(INSTRUCTION_SETS)} "
            f"on this machine; got {name!r}."
        )
    level = INSTRUCTION_SETS.index(name)


def activate(activation, double[:, ::1] lines, const double[::1] biases):
    """Activate in place. For a radial kind, `lines` holds −distance²/2."""
    cdef elmx_activation unpacked = unpack_activation(activation)
    cdef elmx_kernels kernels = active_kernels(False)
    cdef double[1024] zero_norms
    cdef Py_ssize_t i, part, n = lines.shape[1]
    if biases.shape[0] != lines.shape[0]:
        raise ValueError("There must be one bias per line.")
    with nogil:
        for i in range(min(n, 1024)):
            zero_norms[i] = 0
        for i in range(lines.shape[0]):
            for part in range((n + 1023) // 1024):
                kernels.activate(&unpacked, &lines[i, part * 1024], 1, min(n - part * 1024, 1024),
                                 0, &biases[i], NULL, zero_norms)


cdef elmx_activation unpack_activation(activation) except *:
    return elmx_activation(
        KINDS[activation.name], activation.s0, activation.a, activation.c, activation.sigma, NULL
    )


cdef elmx_kernels active_kernels(bint single) noexcept nogil:
    cdef elmx_kernels kernels = elmx_kernels_at(level, single)[0]
    if kernels.combine == NULL:
        kernels.combine = blas_combine_32 if single else blas_combine_64
        kernels.cross = blas_cross_32 if single else blas_cross_64
    return kernels


# A tile is a Fortran matrix of rows × lines. One of the strides of `a` is always 1.
cdef void blas_combine_64(const void *a, ptrdiff_t a_line, ptrdiff_t a_depth, int m, int depth,
                          const void *lines, void *out, int n, ptrdiff_t ld) noexcept nogil:
    cdef bint by_line = a_depth == 1 and a_line >= depth
    cdef blas_int lda = a_line if by_line else a_depth, ldb = ld
    cdef blas_int n_rows = n, n_lines = m, n_terms = depth
    cdef double one = 1, zero = 0
    dgemm("N", <char *>"N" if by_line else <char *>"T", &n_rows, &n_lines, &n_terms, &one,
          <double *>lines, &ldb, <double *>a, &lda, &zero, <double *>out, &ldb)


cdef void blas_combine_32(const void *a, ptrdiff_t a_line, ptrdiff_t a_depth, int m, int depth,
                          const void *lines, void *out, int n, ptrdiff_t ld) noexcept nogil:
    cdef bint by_line = a_depth == 1 and a_line >= depth
    cdef blas_int lda = a_line if by_line else a_depth, ldb = ld
    cdef blas_int n_rows = n, n_lines = m, n_terms = depth
    cdef float one = 1, zero = 0
    sgemm("N", <char *>"N" if by_line else <char *>"T", &n_rows, &n_lines, &n_terms, &one,
          <float *>lines, &ldb, <float *>a, &lda, &zero, <float *>out, &ldb)


cdef void blas_cross_64(const void *a, int a_lines, const void *b, int b_lines, int n,
                        ptrdiff_t ld, double *out, ptrdiff_t out_ld) noexcept nogil:
    cdef blas_int lda = ld, ldc = out_ld, a_count = a_lines, b_count = b_lines, n_rows = n
    cdef double one = 1
    if a == b:
        dsyrk("U", "T", &a_count, &n_rows, &one, <double *>a, &lda, &one, out, &ldc)
    else:
        dgemm("T", "N", &b_count, &a_count, &n_rows, &one, <double *>b, &lda, <double *>a, &lda,
              &one, out, &ldc)


cdef void blas_cross_32(const void *a, int a_lines, const void *b, int b_lines, int n,
                        ptrdiff_t ld, double *out, ptrdiff_t out_ld) noexcept nogil:
    # BLAS cannot add float32 products to float64 sums, so they pass through a small block.
    cdef float[64 * 64] block
    cdef float one = 1, zero = 0
    cdef blas_int lda = ld, n_rows = n, a_count, b_count
    cdef int a_first, b_first, i, j
    for a_first in range(0, a_lines, 64):
        a_count = min(64, a_lines - a_first)
        for b_first in range(0, a_first + 1 if a == b else b_lines, 64):
            b_count = min(64, b_lines - b_first)
            sgemm("T", "N", &b_count, &a_count, &n_rows, &one, <float *>b + b_first * ld, &lda,
                  <float *>a + a_first * ld, &lda, &zero, block, &b_count)
            for i in range(a_count):
                for j in range(b_count):
                    out[(a_first + i) * out_ld + b_first + j] += block[i * b_count + j]
