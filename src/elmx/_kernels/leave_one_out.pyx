"""Exact leave-one-out residuals of ridge fits, for a grid of penalties in one pass."""

import numpy as np

from libc.math cimport INFINITY

from elmx._kernels.tile cimport Tile

# With a leverage this close to 1, rounding would decide the left-out residual.
cdef double LEAST_SLACK = 1e-7


def loo_errors(rows, layers, directions, filters, projections, bint counts=False,
               double[:, :] predictions_out=None):
    """The weighted sum of squared leave-one-out residuals, for each row of `filters`.

    With z = directions · h for a row h of the one hidden layer, fit a predicts
    Σ_j z_j · filters[a, j] · projections[j], and the leverage is Σ_j z_j² · filters[a, j].
    With `counts`, a row stands for as many as its weight or its `copies`, and one is left out.
    `predictions_out` receives the left-out predictions of the last fit.
    """
    cdef int width = rows.X.shape[1] if layers is None else layers.width
    cdef Tile tile = Tile(rows, layers, directions.shape[1] > width)
    cdef int n_fits = len(filters), rank = len(directions), m = tile.n_columns, k = tile.n_outputs
    cdef bint keep = predictions_out is not None
    if (tile.n_layers != 1 or min(n_fits, rank, k) == 0 or directions.shape != (rank, m)
            or filters.shape != (n_fits, rank) or projections.shape != (rank, k)):
        raise ValueError("The spectrum does not match the layer and the targets.")
    if keep and (predictions_out.shape[0] != tile.n_rows or predictions_out.shape[1] != k):
        raise ValueError("The predictions have the wrong shape.")

    cdef Py_ssize_t fit, j, r, ld = tile.ld
    cdef const void *rotation = tile.convert(directions)
    cdef const void *shrinkage = tile.convert(filters)
    cdef const void *coef = tile.convert(filters[:, None, :] * projections.T)
    cdef double *rotated = <double *>tile.allocate(rank * ld)
    cdef double *leverages = <double *>tile.allocate(n_fits * ld)
    cdef double *fitted = <double *>tile.allocate(<Py_ssize_t>n_fits * k * ld)
    cdef double leverage, slack, target, residual, root, total
    cdef const double[::1] copies = rows.weights if rows.copies is None else rows.copies
    if counts and (copies is None or len(copies) != rows.X.shape[0]):
        raise ValueError("Counts need a weight for each row.")
    result = np.zeros(n_fits)
    cdef double[::1] errors = result
    with nogil:
        while tile.advance():
            tile.fill_columns(0)
            tile.kernels.combine(rotation, m, 1, rank, m, tile.columns, rotated, tile.padded, ld)
            tile.kernels.combine(coef, rank, 1, n_fits * k, rank, rotated, fitted, tile.padded, ld)
            for j in range(rank):
                for r in range(j * ld, j * ld + tile.padded):
                    rotated[r] *= rotated[r]
            tile.kernels.combine(shrinkage, rank, 1, n_fits, rank, rotated, leverages,
                                 tile.padded, ld)
            for fit in range(n_fits):
                total = 0
                for r in range(tile.count):
                    root = (<double *>tile.root_weights)[r]
                    leverage = leverages[fit * ld + r]
                    slack = 1 - (leverage / copies[tile.row(r)] if counts else leverage)
                    if slack < LEAST_SLACK:
                        total, slack = INFINITY, LEAST_SLACK
                    slack = 1 / slack
                    for j in range(k):
                        target = (<double *>tile.targets)[j * ld + r]
                        residual = (target - fitted[(fit * k + j) * ld + r]) * slack
                        total += residual * residual
                        if keep and fit == n_fits - 1:
                            predictions_out[tile.start + r, j] = (target - residual) / root
                errors[fit] += total
    return result
