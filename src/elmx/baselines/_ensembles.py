"""Ensembles of sigmoid ELMs: unselected, selected, and genetically searched."""

from __future__ import annotations

import numpy as np

from elmx._data.row_source import RowSource
from elmx._data.scaling import scaled_table
from elmx._layers.fitness import Scorer
from elmx._layers.network import Network
from elmx._solvers.spectrum import HiddenOverflowError
from elmx._utils.validation import check_count, make_rng
from elmx.baselines._docstrings import LEA_PAPER, QEC_PAPER, documented
from elmx.estimators._base import RandomLayerEstimator, parameters
from elmx.estimators._lea import BaseLEAEnsemble, LEAEnsembleClassifier, LEAEnsembleRegressor
from elmx.estimators._mixins import Classifier, Regressor
from elmx.search._generators import Search

_MEMBERS = """
    n_members : int, default=10
        The number of least-squares ELMs.
    n_hidden : int, default=50
        The number of nodes in each.
"""


@parameters
class _Independent(RandomLayerEstimator):
    n_members: int = 10

    def _check_params(self) -> None:
        super()._check_params()
        check_count("n_hidden", self.n_hidden)
        check_count("n_members", self.n_members)

    def _fit_table(self, table: RowSource) -> None:
        table = scaled_table(self.scaling, table)
        layers = self._draw_layers(
            self.n_members, self.n_hidden, table, make_rng(self.random_state)
        )
        coef, _, fitness = Scorer(table, table, 0.0).fit(layers)
        if not np.isfinite(fitness).all():
            raise HiddenOverflowError
        self._network = Network.of_members(
            table.rows, layers, coef, vote=bool(table.rows.n_classes)
        )


@documented("ELMRegressor", QEC_PAPER, _MEMBERS)
@parameters
class EnsembleELMRegressor(Regressor, _Independent):
    """The mean of `n_members` independent ELMs, each fitted on all the rows."""

    scaling: str | None = "minmax"


@documented("ELMClassifier", LEA_PAPER, _MEMBERS)
class ENELMClassifier(Classifier, _Independent):
    """EN-ELM: the majority vote of `n_members` independent ELMs."""


@parameters
class _PublishedPipeline(BaseLEAEnsemble):
    """The LEA-EELM paper's settings, with sigmoid nodes."""

    n_hidden: int | str = 50
    activation: str = "sigmoid"
    weight_scale: float | str = 1.0
    scaling: str | None = "standard"
    alpha: float | str = 0.0
    screening: bool = False


@documented("LEAEnsembleRegressor", LEA_PAPER)
@parameters
class EEELMRegressor(_PublishedPipeline, LEAEnsembleRegressor):
    """EE-ELM: `elmx.LEAEnsembleRegressor` with sigmoid nodes and no search iterations."""

    n_iter: int = 0


@documented("LEAEnsembleRegressor", LEA_PAPER)
@parameters
class GEELMRegressor(_PublishedPipeline, LEAEnsembleRegressor):
    """GE-ELM: `elmx.LEAEnsembleRegressor` with sigmoid nodes and a genetic search."""

    search: str | Search = "genetic"


@documented("LEAEnsembleClassifier", LEA_PAPER)
@parameters
class GEELMClassifier(_PublishedPipeline, LEAEnsembleClassifier):
    """GE-ELM: `elmx.LEAEnsembleClassifier` with sigmoid nodes and a genetic search."""

    search: str | Search = "genetic"
