from sklearn.utils.estimator_checks import parametrize_with_checks

from tests.estimators.catalogue import ESTIMATORS, name_of


def expected_failures(model):
    if not name_of(model).startswith(("LEA", "Meta")):
        return {}
    reason = "rows are split at random, so repeating a row changes the split"
    return {
        f"check_sample_weight_equivalence_on_{form}_data": reason for form in ("dense", "sparse")
    }


@parametrize_with_checks(ESTIMATORS, expected_failed_checks=expected_failures)
def test_scikit_learn_check(estimator, check):
    check(estimator)
