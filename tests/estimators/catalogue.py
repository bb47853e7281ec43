"""Every estimator, with settings that keep the shared tests quick."""

from sklearn.base import clone, is_classifier

import elmx

SMALL_SEARCH = {"population_size": 12, "n_iter": 2, "n_members": 5, "max_iter": 12}


def small(kind):
    model = kind(random_state=0)
    return model.set_params(**{k: v for k, v in SMALL_SEARCH.items() if model.get_params().get(k)})


def lean(model, **limits):
    """A copy with few members, for checks that any size would pass or fail alike."""
    limits = {"population_size": 4, "n_iter": 1, "n_members": 3, "max_sweeps": 2} | limits
    own = model.get_params()
    return clone(model).set_params(**{k: v for k, v in limits.items() if own.get(k)})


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
# Settings that take other paths than the defaults. They meet the pitfalls too.
OPTIONS = {
    "pruned": elmx.ELMRegressor(prune=True, forgetting_factor=0.99, random_state=0),
    "balanced": elmx.ELMClassifier(
        prune=True, forgetting_factor=0.99, class_weight="balanced", random_state=0
    ),
    "balanced-rvfl": elmx.RVFLClassifier(n_hidden=40, class_weight="balanced", random_state=0),
}
VARIANTS = [
    *OPTIONS.values(),
    elmx.QECELMRegressor(radius=1.0, random_state=0),
    elmx.MetaQECELMClassifier(radius=1.0, random_state=0),
    elmx.MetaQECELMRegressor(n_bases="tuned", n_hidden="tuned", radius=1.0, random_state=0),
    small(elmx.LEAEnsembleRegressor).set_params(fitness="loo", alpha="loo"),
    small(elmx.LEAEnsembleClassifier).set_params(search="multimodal", weight_scale=1.0),
]
CLASSIFIERS = [model for model in ESTIMATORS if is_classifier(model)]
REGRESSORS = [model for model in ESTIMATORS if not is_classifier(model)]


def name_of(model):
    return type(model).__name__
