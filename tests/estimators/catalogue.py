"""Every estimator, with settings that keep the shared tests quick."""

from sklearn.base import is_classifier

import elmx

SMALL_SEARCH = {"population_size": 12, "n_iter": 2, "n_members": 5, "max_iter": 12}


def small(kind):
    model = kind(random_state=0)
    return model.set_params(**{k: v for k, v in SMALL_SEARCH.items() if model.get_params().get(k)})


ESTIMATORS = [
    elmx.ELMRegressor(random_state=0),
    elmx.ELMClassifier(random_state=0),
    elmx.RVFLRegressor(random_state=0),
    elmx.RVFLClassifier(n_hidden=40, n_layers=2, random_state=0),
    small(elmx.LEAEnsembleRegressor),
    small(elmx.LEAEnsembleClassifier),
    elmx.QECELMRegressor(random_state=0),
    elmx.QECELMClassifier(random_state=0),
    elmx.MetaQECELMRegressor(random_state=0),
    elmx.MetaQECELMClassifier(random_state=0),
    *(small(getattr(elmx.baselines, name)) for name in elmx.baselines.__all__),
]
VARIANTS = [
    elmx.QECELMRegressor(radius="auto", random_state=0),
    elmx.MetaQECELMRegressor(radius="auto", random_state=0),
    elmx.MetaQECELMClassifier(radius="auto", random_state=0),
    elmx.MetaQECELMRegressor(n_bases="tuned", n_hidden="tuned", random_state=0),
    small(elmx.LEAEnsembleRegressor).set_params(fitness="loo", alpha="loo"),
    small(elmx.LEAEnsembleClassifier).set_params(search="multimodal"),
]
CLASSIFIERS = [model for model in ESTIMATORS if is_classifier(model)]
REGRESSORS = [model for model in ESTIMATORS if not is_classifier(model)]


def name_of(model):
    return type(model).__name__
