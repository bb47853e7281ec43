from sklearn.utils.estimator_checks import parametrize_with_checks

from tests.estimators.catalogue import ESTIMATORS, VARIANTS, name_of


def expected_failures(model):
    splitters = ("LEA", "EE", "GE", "Meta", "ImprovedMeta", "Bagging", "AdaBoostELMR")
    if not name_of(model).startswith(splitters) or getattr(model, "fitness", None) == "loo":
        return {}
    reason = "rows are split or resampled at random, so repeating a row changes the draw"
    return {
        f"check_sample_weight_equivalence_on_{form}_data": reason for form in ("dense", "sparse")
    }


@parametrize_with_checks(ESTIMATORS + VARIANTS, expected_failed_checks=expected_failures)
def test_scikit_learn_check(estimator, check):
    check(estimator)
