"""One iteration's proposals of the Lotus Effect Algorithm."""

import numpy as np


cdef struct Coefficients:
    double separation, alignment, cohesion, food, enemy, inertia, radius, sign
    # With constants for these, the compiler would branch on each clip and not vectorise.
    double longest_step, bound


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
    cdef const double *flight
    cdef const double *food = &positions[best, 0]
    cdef const double *enemy = &positions[worst, 0]
    cdef double *all_positions = &position_sums[0]
    cdef double *all_steps = &step_sums[0]
    cdef double *y
    cdef double *step
    cdef double *velocity
    cdef double pull, pit_memory = 0.1
    # Loops over plain pointers vectorise if each writes one array and has no choice inside it.
    with nogil:
        for i in range(size if swarming else 0):
            x, step = &positions[i, 0], &steps_out[i, 0]
            for j in range(n):
                all_positions[j] += x[j]
                all_steps[j] += step[j]
        for i in range(size):
            x, y, step = &positions[i, 0], &proposals[i, 0], &steps_out[i, 0]
            if flight_of[i] >= 0:
                flight = &flights[flight_of[i], 0]
                for j in range(n):
                    step[j] = 0
                for j in range(n):
                    y[j] = x[j] * (1 + c.sign * flight[j])
            else:
                if swarming:
                    for j in range(n):
                        y[j] = (
                            spread * (x[j] - (all_positions[j] - x[j]) * share)
                            + c.alignment * share * (all_steps[j] - step[j])
                            + c.food * (food[j] - x[j])
                            + c.enemy * (enemy[j] + x[j])
                        )
                else:
                    for j in range(n):
                        y[j] = c.food * (food[j] - x[j])
                for j in range(n):
                    step[j] = clip(y[j] + c.inertia * step[j], c.longest_step)
                for j in range(n):
                    y[j] = x[j] + c.sign * step[j]
            if pit:
                velocity, pull = &velocities_out[i, 0], pit_pulls[i]
                for j in range(n):
                    y[j] += c.radius * (y[j] - food[j])
                for j in range(n):
                    velocity[j] = pit_memory * velocity[j] + pull * (food[j] - y[j])
                for j in range(n):
                    y[j] = clip(y[j] + c.sign * velocity[j], c.bound)
            else:
                for j in range(n):
                    y[j] = clip(y[j] + c.radius * (y[j] - food[j]), c.bound)
    return result


cdef inline double clip(double value, double bound) noexcept nogil:
    return min(max(value, -bound), bound)
