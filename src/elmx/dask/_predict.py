"""Prediction, one partition at a time."""

from __future__ import annotations

import copy
from typing import Any

import dask
import dask.array as da
import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from elmx._utils.validation import check_option
from elmx.dask._partitions import check_collection, real_partitions, row_blocks


class _Predictor:
    """Knows the form of the result beforehand, as Dask needs it and as an empty partition has."""

    def __init__(self, model: Any, method: str) -> None:
        self.model, self.method = copy.copy(model).set_params(n_jobs=1), method
        self.columns, self.dtype = None, np.dtype(float)
        if method == "predict_proba":
            self.columns = model.classes_
        elif is_classifier(model):
            self.dtype = model.classes_.dtype
        elif shape := model.__elmx_row_shape__():
            self.columns = np.arange(*shape)
        self.row_shape = () if self.columns is None else (len(self.columns),)

    def __call__(self, X: Any) -> Any:
        if X.shape[0]:
            values = getattr(self.model, self.method)(X)
        else:
            values = np.empty((0, *self.row_shape), self.dtype)
        if not isinstance(X, pd.DataFrame):
            return values
        if self.columns is None:
            # Dask cannot tell what an empty column of objects stands for.
            dtype = "string" if self.dtype.kind in "UO" else None
            return pd.Series(values, X.index, dtype, "prediction")
        return pd.DataFrame(values, X.index, self.columns)


def _predicted(X: Any, predictor: _Predictor) -> Any:
    return predictor(X)


def predict(model: Any, X: Any, *, method: str = "predict") -> Any:
    """Predict lazily, one partition at a time.

    Parameters
    ----------
    model : fitted estimator of elmx
    X : Dask array or frame
    method : {"predict", "predict_proba"}, default="predict"

    Returns
    -------
    Dask array, series or frame
        An array for an array, and a series or frame with X's index for a frame.

    Examples
    --------
    >>> import dask.array as da
    >>> import elmx
    >>> X = da.random.default_rng(0).random((1000, 3), chunks=(500, 3))
    >>> model = elmx.dask.fit(elmx.ELMRegressor(n_hidden=20), X, X.sum(axis=1))
    >>> elmx.dask.predict(model, X).compute().shape
    (1000,)
    """
    if not hasattr(model, "__elmx_row_shape__"):
        raise TypeError(f"model must be an estimator of elmx; got {type(model).__name__}.")
    check_is_fitted(model)
    check_option("method", method, ["predict", "predict_proba"][: 1 + is_classifier(model)])
    check_collection("X", X)
    predictor = _Predictor(model, method)
    shared = dask.delayed(predictor, traverse=False)
    if not isinstance(X, da.Array):
        return real_partitions(X).map_partitions(
            _predicted, shared, meta=predictor(pd.DataFrame(index=X._meta.index))
        )
    blocks = [
        da.from_delayed(
            dask.delayed(_predicted)(block, shared), (n, *predictor.row_shape), predictor.dtype
        )
        for block, n in zip(row_blocks(X), X.chunks[0], strict=True)
    ]
    return da.concatenate(blocks)
