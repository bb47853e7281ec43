"""Estimators on random layers, fitted so as to fill the fields that the defaults leave empty."""

import numpy as np
import pandas as pd

import elmx
from tests.estimators.catalogue import small


def unusual_networks(X, Y):
    """Each by name, with rows that it can predict."""
    times = pd.DataFrame({7: pd.to_timedelta(np.arange(60), "s"), 3: X["a"]})
    qec = elmx.QECELMRegressor(n_hidden=4, radius="auto", random_state=0)
    lea = small(elmx.LEAEnsembleRegressor).set_params(n_hidden=4, alpha="loo", search="multimodal")
    stream = elmx.ELMClassifier(
        n_hidden=9, prune=True, forgetting_factor=0.99, class_weight="balanced", random_state=0
    )
    return {
        "ELMClassifier-stream": (stream.fit(X, Y > 0).partial_fit(X[:1], Y[:1] > 0), X),
        "QECELMRegressor-times": (qec.fit(times, (9 * Y).astype("m8[h]")), times),
        "LEAEnsembleRegressor-niches": (lea.fit(X, Y), X),
    }
