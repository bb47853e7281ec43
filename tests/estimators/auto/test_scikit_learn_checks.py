from sklearn.utils.estimator_checks import parametrize_with_checks

from elmx import AutoELMClassifier, AutoELMRegressor


@parametrize_with_checks([AutoELMRegressor(), AutoELMClassifier()])
def test_scikit_learn_checks(estimator, check, two_folds):
    check(estimator)
