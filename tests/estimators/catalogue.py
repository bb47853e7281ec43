"""Every estimator, with settings that keep the shared tests quick."""

from sklearn.base import is_classifier

import elmx

SMALL_SEARCH = {"population_size": 12, "n_iter": 2, "n_members": 5}

ESTIMATORS = [
    elmx.ELMRegressor(random_state=0),
    elmx.ELMClassifier(random_state=0),
    elmx.LEAEnsembleRegressor(**SMALL_SEARCH, random_state=0),
    elmx.LEAEnsembleClassifier(**SMALL_SEARCH, random_state=0),
]
CLASSIFIERS = [model for model in ESTIMATORS if is_classifier(model)]
REGRESSORS = [model for model in ESTIMATORS if not is_classifier(model)]


def name_of(model):
    return type(model).__name__
