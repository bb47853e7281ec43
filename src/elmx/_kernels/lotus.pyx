"""One iteration's proposals of the Lotus Effect Algorithm."""

import numpy as np

cdef double LONGEST_STEP = 0.2
cdef double PIT_MEMORY = 0.1


cdef struct Coefficients:
    double separation, alignment, cohesion, food, enemy, inertia, radius, sign


def propose(const double[:, ::1] positions, Py_ssize_t best, Py_ssize_t worst,
            Coefficients coefficients, const Py_ssize_t[::1] flight_of,
            const double[:, ::1] flights, const double[::1] pit_pulls,
            double[:, ::1] steps_out, double[:, ::1] velocities_out):
    """Return the proposals, and update the steps and velocities in place.

    Candidate i takes the Lévy flight `flights[flight_of[i]]`, unless that index is negative.
    `pit_pulls` is None until the pit phase starts.
    """
    cdef Py_ssize_t i, j, size = positions.shape[0], n = positions.shape[1]
    cdef Coefficients c = coefficients
    cdef bint pit = pit_pulls is not None
    result = np.empty((size, n))
    cdef double[:, ::1] proposals = result
    cdef double[::1] position_sums = np.zeros(n), step_sums = np.zeros(n)
    cdef double share = 1.0 / (size - 1) if size > 1 else 0
    cdef double spread = c.separation - c.cohesion if size > 1 else 0
    cdef double x, y, step
    with nogil:
        for i in range(size):
            for j in range(n):
                position_sums[j] += positions[i, j]
                step_sums[j] += steps_out[i, j]
        for i in range(size):
            if flight_of[i] >= 0:
                for j in range(n):
                    steps_out[i, j] = 0
                    proposals[i, j] = positions[i, j] * (1 + c.sign * flights[flight_of[i], j])
            else:
                for j in range(n):
                    x = positions[i, j]
                    step = (
                        spread * (x - (position_sums[j] - x) * share)
                        + c.alignment * (step_sums[j] - steps_out[i, j]) * share
                        + c.food * (positions[best, j] - x)
                        + c.enemy * (positions[worst, j] + x)
                        + c.inertia * steps_out[i, j]
                    )
                    step = clip(step, LONGEST_STEP)
                    steps_out[i, j] = step
                    proposals[i, j] = x + c.sign * step
            for j in range(n):
                y = proposals[i, j]
                y += c.radius * (y - positions[best, j])
                if pit:
                    velocities_out[i, j] = (
                        PIT_MEMORY * velocities_out[i, j] + pit_pulls[i] * (positions[best, j] - y)
                    )
                    y += c.sign * velocities_out[i, j]
                proposals[i, j] = clip(y, 1)
    return result


cdef inline double clip(double value, double bound) noexcept nogil:
    return min(max(value, -bound), bound)
