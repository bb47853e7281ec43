import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from tests.estimators.catalogue import ESTIMATORS, VARIANTS, lean, name_of


def must_fail(model, check):
    """Where rows are split or resampled at random, repeating a row changes the draw."""
    splitters = ("LEA", "EE", "GE", "Meta", "ImprovedMeta", "Bagging", "AdaBoostELMR")
    splits = name_of(model).startswith(splitters) and getattr(model, "fitness", None) != "loo"
    return splits and check.func.__name__.startswith("check_sample_weight_equivalence_on_")


def quick(model):
    """The main estimators keep their default widths and threads."""
    is_main = model in ESTIMATORS and "baselines" not in type(model).__module__
    keeps_width = is_main or model.n_hidden == "tuned" or name_of(model).startswith("Improved")
    model = lean(model, n_members=2, max_iter=8, **({} if keeps_width else {"n_hidden": 20}))
    return model if is_main else model.set_params(n_jobs=1)


@parametrize_with_checks([*map(quick, ESTIMATORS + VARIANTS)])
def test_scikit_learn_check(estimator, check):
    if not must_fail(estimator, check):
        check(estimator)
        return
    # An xfail would spend longer on its traceback than on the check.
    with pytest.raises(AssertionError, match="not equivalent to fitting with removed"):
        check(estimator)
