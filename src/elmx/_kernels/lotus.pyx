"""One iteration's proposals of the Lotus Effect Algorithm."""

import numpy as np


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
    cdef bint swarming = spread != 0 or c.alignment != 0 or c.enemy != 0
    cdef const double *x
    cdef const double *food = &positions[best, 0]
    cdef const double *enemy = &positions[worst, 0]
    cdef double *all_positions = &position_sums[0]
    cdef double *all_steps = &step_sums[0]
    cdef double *y
    cdef double *step
    cdef double *velocity
    cdef double pull, grown, longest_step = 0.2, pit_memory = 0.1
    # Loops over plain pointers, with no choice left inside them, vectorise.
    with nogil:
        for i in range(size if swarming else 0):
            x, step = &positions[i, 0], &steps_out[i, 0]
            for j in range(n):
                all_positions[j] += x[j]
                all_steps[j] += step[j]
        for i in range(size):
            x, y, step = &positions[i, 0], &proposals[i, 0], &steps_out[i, 0]
            velocity, pull = &velocities_out[i, 0], pit_pulls[i] if pit else 0
            if flight_of[i] >= 0:
                for j in range(n):
                    step[j] = 0
                    y[j] = x[j] * (1 + c.sign * flights[flight_of[i], j])
            elif swarming:
                for j in range(n):
                    step[j] = clip(
                        spread * (x[j] - (all_positions[j] - x[j]) * share)
                        + c.alignment * share * (all_steps[j] - step[j])
                        + c.food * (food[j] - x[j])
                        + c.enemy * (enemy[j] + x[j])
                        + c.inertia * step[j],
                        longest_step,
                    )
                    y[j] = x[j] + c.sign * step[j]
            else:
                for j in range(n):
                    step[j] = clip(c.food * (food[j] - x[j]) + c.inertia * step[j], longest_step)
                    y[j] = x[j] + c.sign * step[j]
            if pit:
                for j in range(n):
                    grown = y[j] + c.radius * (y[j] - food[j])
                    velocity[j] = pit_memory * velocity[j] + pull * (food[j] - grown)
                    y[j] = clip(grown + c.sign * velocity[j], 1)
            else:
                for j in range(n):
                    y[j] = clip(y[j] + c.radius * (y[j] - food[j]), 1)
    return result


cdef inline double clip(double value, double bound) noexcept nogil:
    return min(max(value, -bound), bound)
