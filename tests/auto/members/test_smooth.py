import numpy as np

from elmx import AutoELMClassifier
from tests.auto.tables import fast


def test_smooth_ramps_serve_a_short_noisy_table(rng):
    X = rng.normal(size=(4500, 5))
    logits = np.tanh(X[:, 0]) + 0.5 * X[:, 1] - 0.4 * np.abs(X[:, 2]) + 0.3 * X[:, 3]
    model = fast(AutoELMClassifier).fit(X[:500], rng.logistic(size=500) < logits[:500])
    (smooth,) = [own for own in model._model.records if own.description == "smooth random ramps"]
    assert smooth.share > 0.1
    assert (
        np.abs(model.predict_proba(X[500:])[:, 1] - 1 / (1 + np.exp(-logits[500:]))).mean() < 0.07
    )
