"""The methods that the two papers compare with, as ordinary estimators.

The papers give few of their settings. Those called stand-ins are our own short versions of
methods that the papers only cite.
"""

from elmx.baselines._ensembles import (
    EEELMRegressor,
    ENELMClassifier,
    EnsembleELMRegressor,
    GEELMClassifier,
    GEELMRegressor,
)
from elmx.baselines._fuzzy import NFELMClassifier, RAFELMClassifier
from elmx.baselines._meta import (
    ImprovedMetaELMClassifier,
    ImprovedMetaELMRegressor,
    MetaELMClassifier,
    MetaELMRegressor,
)
from elmx.baselines._meta_lstm import MetaLSTMRegressor
from elmx.baselines._orthogonal import NOELMClassifier, NOELMRegressor
from elmx.baselines._resampled import (
    AdaBoostELMClassifier,
    AdaBoostELMRegressor,
    BaggingELMClassifier,
    BaggingELMRegressor,
)

__all__ = [
    "AdaBoostELMClassifier",
    "AdaBoostELMRegressor",
    "BaggingELMClassifier",
    "BaggingELMRegressor",
    "EEELMRegressor",
    "ENELMClassifier",
    "EnsembleELMRegressor",
    "GEELMClassifier",
    "GEELMRegressor",
    "ImprovedMetaELMClassifier",
    "ImprovedMetaELMRegressor",
    "MetaELMClassifier",
    "MetaELMRegressor",
    "MetaLSTMRegressor",
    "NFELMClassifier",
    "NOELMClassifier",
    "NOELMRegressor",
    "RAFELMClassifier",
]
