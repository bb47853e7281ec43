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
    return {
        "QECELMRegressor-times": (qec.fit(times, (9 * Y).astype("m8[h]")), times),
        "LEAEnsembleRegressor-niches": (lea.fit(X, Y), X),
    }
