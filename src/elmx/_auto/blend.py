"""Weighs the candidates by greedy selection with replacement (Caruana et al., 2004)."""

from __future__ import annotations

import numpy as np

from elmx._auto.holdout import TrainingSet
from elmx._kernels import greedy
from elmx._typing import Floats
from elmx._utils.parallel import even_slices

_N_PICKS = 20
_N_PARTS = 10


def choose_weights(outputs: list[Floats], rows: TrainingSet) -> tuple[Floats, Floats]:
    """Each candidate's share, and blended outputs fit to judge the ensemble by.

    The shares suit the rows that chose them, so each part of the rows is blended with the shares
    that the other parts choose.
    """
    parts = even_slices(len(rows), 1 + (len(rows) - 1) // _N_PARTS)
    products = []
    for part in parts:
        some = rows[part]
        residuals = np.array([output[part] - some.targets for output in outputs])
        residuals = (residuals * np.sqrt(some.weights)[:, None]).reshape(len(outputs), -1)
        products.append(residuals @ residuals.T)
    total = sum(products[1:], products[0])
    blended = [
        np.tensordot(_shares(total - own), [output[part] for output in outputs], 1)
        for part, own in zip(parts, products, strict=True)
    ]
    return _shares(total), np.vstack(blended)


def _shares(products: Floats) -> Floats:
    picks = greedy.grow(greedy.Averaging(products), _N_PICKS, replace=True)
    return np.bincount(picks, minlength=len(products)) / _N_PICKS
