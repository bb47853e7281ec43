"""Fit the LEA ensemble on handwritten digits, and compare its rules with an ELM and AutoELM."""

import time

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import elmx

X, X_test, y, y_test = train_test_split(*load_digits(return_X_y=True), random_state=0)
print(f"scikit-learn's digits: {len(X)} training rows, {len(X_test)} test rows\n")
print(f"{'model':<46}{'test accuracy':>14}{'seconds':>9}")


def report(name, fit):
    start = time.perf_counter()
    model = fit()
    seconds = time.perf_counter() - start
    print(f"{name:<46}{model.score(X_test, y_test):>14.3f}{seconds:>9.2f}")
    return model


layer = {"n_hidden": 50, "activation": "faf", "weight_scale": "auto", "random_state": 0}
plain = elmx.ELMClassifier(**layer, alpha=0, scaling="standard", fit_intercept=False)
report("Plain ELM, 50 nodes", lambda: plain.fit(X, y))

ensemble = elmx.LEAEnsembleClassifier(**layer)
report("LEA ensemble of 10 such, beta_norm", lambda: ensemble.fit(X, y))
for rule in elmx.selection.RULES[1:]:
    report(f"  the same search, {rule}", lambda r=rule: ensemble.reselect(X, y, selection=r))

report("ELMClassifier with its defaults", lambda: elmx.ELMClassifier(random_state=0).fit(X, y))
report("AutoELMClassifier", lambda: elmx.AutoELMClassifier(random_state=0).fit(X, y))
