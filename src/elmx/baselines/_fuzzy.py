"""Stand-ins for two fuzzy ELM classifiers."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from elmx._data.row_source import RowSource
from elmx._data.scaling import input_scaling
from elmx._kernels.inputs import Rows
from elmx._typing import Floats
from elmx._utils.parallel import even_slices
from elmx.baselines._docstrings import LEA_PAPER, documented
from elmx.estimators._base import parameters
from elmx.estimators._mixins import Classifier
from elmx.estimators._ridge import BaseELM

# Keeps the membership of a class's farthest row above zero.
_DELTA = 1e-3

_documented = documented(
    "ELMClassifier",
    LEA_PAPER,
    attributes="""
    n_hidden_, alpha_, hidden_weights_, hidden_biases_, coef_, intercept_
        As in `elmx.ELMClassifier`.
    """,
)


def _memberships(rows: Rows, factor: Floats) -> Floats:
    """``1 − ‖x − class mean‖ / (class radius + δ)`` for each of these rows, all of one class."""
    weights = np.ones(len(rows)) if rows.weights is None else rows.pick(rows.weights)
    parts = even_slices(len(rows), 2**17 // len(factor))

    def scaled(part: slice) -> Floats:
        block = rows[part].pick(rows.X)
        return (block.toarray() if sparse.issparse(block) else block) * factor

    mean = sum(weights[part] @ scaled(part) for part in parts) / weights.sum()
    distances = np.concatenate([np.linalg.norm(scaled(part) - mean, axis=1) for part in parts])
    return 1 - distances / (distances.max() + _DELTA)


@parameters
class _PlainRidgeELM(BaseELM):
    n_hidden: int | str = 50
    fit_intercept: bool = False
    weight_scale: float | str = 1.0
    scaling: str | None = "standard"


@_documented
@parameters
class NFELMClassifier(Classifier, _PlainRidgeELM):
    """A stand-in for NFELM: a ridge ELM where rows far from their class's mean count less."""

    alpha: float | str = 1.0

    _fits_from_sums = False

    def _fit_table(self, table: RowSource) -> None:
        rows, factor = table.rows, input_scaling(self.scaling, table).factor
        weights = np.ones(rows.X.shape[0]) if rows.weights is None else rows.weights.copy()
        labels = rows.pick(rows.targets)
        for label in np.unique(labels):
            members = rows[np.flatnonzero(labels == label)]
            weights[members.index] *= _memberships(members, factor)
        super()._fit_table(table.with_rows(weights=weights))


@_documented
@parameters
class RAFELMClassifier(Classifier, _PlainRidgeELM):
    """A stand-in for RAFELM: a ridge ELM with the nodes ``exp(−|b|·angle(w, x)²)``."""

    activation: str = "angular"
