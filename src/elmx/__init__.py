"""Extreme Learning Machines on a compiled core."""

from elmx._utils import startup as _startup  # noqa: F401

# isort: split
from importlib import import_module as _import_module
from importlib.metadata import version as _version

from elmx import activations, aggregation, baselines, preprocessing, readout, search, selection
from elmx._config import show_config
from elmx._export import to_onnx
from elmx._report import Report, report
from elmx._utils.column_warning import ColumnWarning
from elmx.estimators._elm import ELMClassifier, ELMRegressor
from elmx.estimators._hidden_layer import HiddenLayer
from elmx.estimators._lea import LEAEnsembleClassifier, LEAEnsembleRegressor
from elmx.estimators._qec import (
    MetaQECELMClassifier,
    MetaQECELMRegressor,
    QECELMClassifier,
    QECELMRegressor,
)
from elmx.estimators._rvfl import RVFLClassifier, RVFLRegressor
from elmx.estimators.auto.classifier import AutoELMClassifier
from elmx.estimators.auto.explanation import Explanation
from elmx.estimators.auto.regressor import AutoELMRegressor
from elmx.estimators.auto.terms import Term, Terms
from elmx.persistence import ModelFileError, load, load_metadata, save

__version__ = _version("elmx")

__all__ = [
    "AutoELMClassifier",
    "AutoELMRegressor",
    "ColumnWarning",
    "ELMClassifier",
    "ELMRegressor",
    "Explanation",
    "HiddenLayer",
    "LEAEnsembleClassifier",
    "LEAEnsembleRegressor",
    "MetaQECELMClassifier",
    "MetaQECELMRegressor",
    "ModelFileError",
    "QECELMClassifier",
    "QECELMRegressor",
    "RVFLClassifier",
    "RVFLRegressor",
    "Report",
    "Term",
    "Terms",
    "activations",
    "aggregation",
    "baselines",
    "load",
    "load_metadata",
    "preprocessing",
    "readout",
    "report",
    "save",
    "search",
    "selection",
    "show_config",
    "to_onnx",
]


def __getattr__(name: str) -> object:
    """The modules that need an extra are imported on first use."""
    if name in ("dask", "plot", "study"):
        return _import_module(f"elmx.{name}")
    raise AttributeError(f"module 'elmx' has no attribute {name!r}")
