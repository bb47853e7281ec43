"""Extreme Learning Machines on a compiled core."""

from importlib.metadata import version as _version

from elmx import activations, aggregation, readout, search, selection
from elmx._config import show_config
from elmx.estimators._elm import ELMClassifier, ELMRegressor
from elmx.estimators._lea import LEAEnsembleClassifier, LEAEnsembleRegressor

__version__ = _version("elmx")

__all__ = [
    "ELMClassifier",
    "ELMRegressor",
    "LEAEnsembleClassifier",
    "LEAEnsembleRegressor",
    "activations",
    "aggregation",
    "readout",
    "search",
    "selection",
    "show_config",
]
