from sklearn.utils.estimator_checks import parametrize_with_checks

from tests.estimators.catalogue import ESTIMATORS, VARIANTS, lean, name_of


def expected_failures(model):
    splitters = ("LEA", "EE", "GE", "Meta", "ImprovedMeta", "Bagging", "AdaBoostELMR")
    if not name_of(model).startswith(splitters) or getattr(model, "fitness", None) == "loo":
        return {}
    reason = "rows are split or resampled at random, so repeating a row changes the draw"
    return {
        f"check_sample_weight_equivalence_on_{form}_data": reason for form in ("dense", "sparse")
    }


def quick(model):
    """The main estimators keep their default widths."""
    is_main = model in ESTIMATORS and "baselines" not in type(model).__module__
    keeps_width = is_main or model.n_hidden == "tuned" or name_of(model).startswith("Improved")
    return lean(model, n_members=2, max_iter=8, **({} if keeps_width else {"n_hidden": 20}))


@parametrize_with_checks(
    [*map(quick, ESTIMATORS + VARIANTS)], expected_failed_checks=expected_failures
)
def test_scikit_learn_check(estimator, check):
    check(estimator)
