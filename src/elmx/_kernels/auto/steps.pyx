"""The small solves of a Newton step. Each is one call, and holds no GIL."""

import numpy as np

from scipy.linalg.cython_lapack cimport dposv


def ridge_steps(const double[:, :, :, ::1] grams not None,
                const double[:, :, ::1] gradients not None, const double[::1] ridge not None):
    """Solve ``(gram + diag(ridge)) step = −gradient``, for gradients of (fits, outputs, weights).

    Each fit has the lower triangle of one Gram matrix, or of one for each output. They come from
    float32 products, so their diagonals grow by as little as makes up for that rounding.
    """
    cdef int fit, j, a, b, info = 0, m = ridge.shape[0], n_grams = grams.shape[1]
    cdef double margin
    if not (0 < m == grams.shape[2] == grams.shape[3] == gradients.shape[2]
            and grams.shape[0] == gradients.shape[0] and n_grams in (1, gradients.shape[1])):
        raise ValueError("The arrays do not match each other.")
    cdef int n_sides = gradients.shape[1] if n_grams == 1 else 1
    result = np.negative(gradients)
    cdef double[:, :, ::1] steps = result
    cdef double[:, ::1] factor = np.empty((m, m))
    with nogil:
        for fit in range(grams.shape[0]):
            for j in range(n_grams):
                margin = 1e-6
                while margin < 10:
                    for a in range(m):
                        for b in range(a + 1):
                            factor[a, b] = grams[fit, j, a, b]
                        factor[a, a] += ridge[a] + margin * factor[a, a] + 1e-12
                    dposv("U", &m, &n_sides, &factor[0, 0], &m, &steps[fit, j, 0], &m, &info)
                    if not info:
                        break
                    margin *= 10
                if info:
                    raise np.linalg.LinAlgError("A Gram matrix is not positive definite.")
    return result


cdef double shared_mean(const double[::1] pulls, const double[::1] curvatures,
                        const unsigned char[::1] is_own, double penalty) noexcept nogil:
    cdef double shrunk, total = 0, mass = 1e-300
    cdef Py_ssize_t c
    for c in range(pulls.shape[0]):
        shrunk = 1 / (curvatures[c] * is_own[c] + penalty)
        total += pulls[c] * shrunk
        mass += curvatures[c] * shrunk
    return total / mass


cdef void check_cells(const double[:, ::1] pulls, const double[:, ::1] curvatures,
                      const unsigned char[::1] is_own, double penalty) except *:
    if not (pulls.shape[1] == curvatures.shape[1] == is_own.shape[0] and pulls.shape[0]
            and curvatures.shape[0] in (1, pulls.shape[0]) and penalty > 0):
        raise ValueError("The arrays do not match each other, or the penalty is not positive.")


def shrunk_weights(const double[:, ::1] pulls not None, const double[:, ::1] curvatures not None,
                   const unsigned char[::1] is_own not None, double penalty):
    """Cells' weights under a ridge `penalty` towards their mean, of shape (outputs, cells).

    Without it they would be `pulls` over `curvatures`, which have one line or one for each output.
    A cell that is not `is_own` gets the mean.
    """
    check_cells(pulls, curvatures, is_own, penalty)
    result = np.empty((pulls.shape[0], pulls.shape[1]))
    cdef double[:, ::1] weights = result
    cdef Py_ssize_t j, c, line
    cdef double mean, curvature
    with nogil:
        for j in range(pulls.shape[0]):
            line = j % curvatures.shape[0]
            mean = shared_mean(pulls[j], curvatures[line], is_own, penalty)
            for c in range(pulls.shape[1]):
                curvature = curvatures[line, c]
                weights[j, c] = mean + is_own[c] * (pulls[j, c] - curvature * mean) / (
                    curvature + penalty)
    return result


def likeliest_penalty(const double[:, ::1] pulls not None, const double[:, ::1] curvatures not None,
                      const unsigned char[::1] is_own not None, double penalty, double noise,
                      int n_rounds):
    """For `shrunk_weights`, by rounds of MacKay's fixed point (1992) that start from `penalty`."""
    check_cells(pulls, curvatures, is_own, penalty)
    cdef Py_ssize_t j, c, line, n_own = 0, k = pulls.shape[0]
    cdef double[::1] means = np.empty(k)
    cdef double shrunk, departure, n_effective, spread, total = 0
    with nogil:
        for j in range(k):
            line = j % curvatures.shape[0]
            means[j] = shared_mean(pulls[j], curvatures[line], is_own, penalty)
            for c in range(pulls.shape[1]):
                n_own += is_own[c]
                total += is_own[c] * curvatures[line, c]
        for _ in range(n_rounds if n_own else 0):
            n_effective, spread = 1e-30, 0
            for j in range(k):
                line = j % curvatures.shape[0]
                for c in range(pulls.shape[1]):
                    shrunk = is_own[c] / (curvatures[line, c] + penalty)
                    departure = (pulls[j, c] - curvatures[line, c] * means[j]) * shrunk
                    n_effective += curvatures[line, c] * shrunk
                    spread += departure * departure
            penalty = noise / (spread / n_effective + 1e-30)
            penalty = min(max(penalty, 1e-6 * total / n_own + 1e-20), 1e20)
    return penalty
