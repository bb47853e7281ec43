"""Levels that wander in time. Arrays have shape (series, steps)."""

import numpy as np


def random_walks(const double[:, ::1] pulls not None, const double[:, ::1] curvatures not None,
                 double stiffness, double penalty):
    """The levels w of series that wander.

    They minimise ``Σ (curvature · w² / 2 − pull · w)``, plus half of `stiffness` times each squared
    step, and half of `penalty` times the first level's square. This is Kalman's smoother.
    """
    cdef Py_ssize_t s, t, n_steps = pulls.shape[1]
    cdef double mean, precision
    if not ((curvatures.shape[0], curvatures.shape[1]) == (pulls.shape[0], n_steps)
            and n_steps > 0 and stiffness > 0 and penalty > 0):
        raise ValueError("The arrays do not match each other, or a penalty is not positive.")
    result = np.empty((pulls.shape[0], n_steps))
    cdef double[:, ::1] levels = result
    cdef double[::1] precisions = np.empty(n_steps)
    with nogil:
        for s in range(pulls.shape[0]):
            mean, precision = 0, penalty
            for t in range(n_steps):
                precisions[t] = precision + curvatures[s, t]
                levels[s, t] = mean = (precision * mean + pulls[s, t]) / precisions[t]
                precision = precisions[t] / (1 + precisions[t] / stiffness)
            for t in range(n_steps - 1, -1, -1):
                mean += (levels[s, t] - mean) * precisions[t] / (precisions[t] + stiffness)
                levels[s, t] = mean
    return result


def forecast_gains(const double[:, ::1] pulls not None, const double[:, ::1] curvatures not None,
                   const double[::1] stiffnesses not None, double penalty,
                   const Py_ssize_t[::1] horizons not None):
    """How well `random_walks` forecasts the next `horizons` steps, from the steps up to each one.

    With P and C for the sums of the pulls and curvatures over those steps, a level w gains
    ``P · w − C · w² / 2``. Returns the totals, of shape (horizons, stiffnesses + 1). The last is
    that of the best possible levels.
    """
    cdef Py_ssize_t s, t, h, i, end, n_steps = pulls.shape[1], m = stiffnesses.shape[0]
    cdef double precision, pull, mass
    if not ((curvatures.shape[0], curvatures.shape[1]) == (pulls.shape[0], n_steps) and m
            and np.min(stiffnesses) > 0 and penalty > 0 and np.min(horizons) > 0):
        raise ValueError("The arrays do not match each other, or a setting is not positive.")
    result = np.zeros((horizons.shape[0], m + 1))
    cdef double[:, ::1] gains = result, running = np.zeros((2, n_steps + 1))
    cdef double[::1] means = np.empty(m), precisions = np.empty(m)
    cdef double[::1] drifts = np.reciprocal(stiffnesses)
    with nogil:
        for s in range(pulls.shape[0]):
            for t in range(n_steps):
                running[0, t + 1] = running[0, t] + pulls[s, t]
                running[1, t + 1] = running[1, t] + curvatures[s, t]
            for i in range(m):
                means[i], precisions[i] = 0, penalty
            for t in range(n_steps):
                # The stiffnesses go side by side, so that their divisions overlap.
                for i in range(m):
                    precision = precisions[i] + curvatures[s, t]
                    means[i] = (precisions[i] * means[i] + pulls[s, t]) / precision
                    precisions[i] = precision / (1 + precision * drifts[i])
                for h in range(horizons.shape[0]):
                    end = min(t + 1 + horizons[h], n_steps)
                    pull = running[0, end] - running[0, t + 1]
                    mass = running[1, end] - running[1, t + 1]
                    for i in range(m):
                        gains[h, i] += means[i] * (pull - 0.5 * mass * means[i])
                    gains[h, m] += 0.5 * pull * pull / (mass + 1e-30)
    return result


def run_ends(const Py_ssize_t[:, ::1] counts not None, Py_ssize_t fewest_rows):
    """Joins each series' steps into runs of enough rows. Returns the last step of each one's run.

    The runs are made from the last step backwards.
    """
    result = np.empty((counts.shape[0], counts.shape[1]), np.intp)
    cdef Py_ssize_t[:, ::1] ends = result
    cdef Py_ssize_t s, t, end, n_left, n_taken
    with nogil:
        for s in range(counts.shape[0]):
            end, n_left, n_taken = counts.shape[1] - 1, 0, 0
            for t in range(counts.shape[1]):
                n_left += counts[s, t]
            for t in range(counts.shape[1] - 1, -1, -1):
                if n_taken >= fewest_rows and n_left >= fewest_rows:
                    end, n_taken = t, 0
                ends[s, t] = end
                n_taken += counts[s, t]
                n_left -= counts[s, t]
    return result
