"""Extreme Learning Machines on a compiled core."""

from importlib.metadata import version as _version

from elmx import activations, aggregation, baselines, readout, search, selection
from elmx._config import show_config
from elmx.estimators._elm import ELMClassifier, ELMRegressor
from elmx.estimators._lea import LEAEnsembleClassifier, LEAEnsembleRegressor
from elmx.estimators._qec import (
    MetaQECELMClassifier,
    MetaQECELMRegressor,
    QECELMClassifier,
    QECELMRegressor,
)
from elmx.persistence import ModelFileError, load, load_metadata, save

__version__ = _version("elmx")

__all__ = [
    "ELMClassifier",
    "ELMRegressor",
    "LEAEnsembleClassifier",
    "LEAEnsembleRegressor",
    "MetaQECELMClassifier",
    "MetaQECELMRegressor",
    "ModelFileError",
    "QECELMClassifier",
    "QECELMRegressor",
    "activations",
    "aggregation",
    "baselines",
    "load",
    "load_metadata",
    "readout",
    "save",
    "search",
    "selection",
    "show_config",
]
