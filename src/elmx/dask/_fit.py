"""Fitting from sums over partitions."""

from __future__ import annotations

import inspect
from typing import Any, TypeVar

import dask
from sklearn.base import is_classifier

from elmx.dask._table import DaskTable

Model = TypeVar("Model")


def fit(
    estimator: Model,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    groups: Any = None,
    time: Any = None,
    X_val: Any = None,
    y_val: Any = None,
    sample_weight_val: Any = None,
) -> Model:
    """Fit an estimator to Dask collections, and return it as an ordinary fitted estimator.

    Parameters
    ----------
    estimator
        An ELM, RVFL, QEC-ELM, Meta-QEC-ELM, LEA ensemble or AutoELM, regressor or classifier.
    X : Dask array or frame
        Every pass computes it anew, so if the table fits in the cluster's memory, persist it
        whole and then take X and y. It must give the same rows in the same order each time.
    y, sample_weight : Dask array, series or frame
        In the order of X's rows. Arrays of known length, and frames, are cut to match X.
    groups, time : str, or Dask array or series, optional
    X_val, y_val, sample_weight_val : optional
        For AutoELM only, as its `fit` takes them. The validation rows must fit in memory.

    Returns
    -------
    estimator
        The one that was given, now fitted.

    Examples
    --------
    >>> import dask.array as da
    >>> import elmx
    >>> X = da.random.default_rng(0).random((1000, 3), chunks=(500, 3))
    >>> model = elmx.dask.fit(elmx.ELMRegressor(n_hidden=20), X, X.sum(axis=1))
    >>> model.coef_.shape
    (20, 1)
    """
    fit_partitions = getattr(estimator, "__elmx_fit_partitions__", None)
    if fit_partitions is None:
        raise TypeError(
            f"elmx.dask cannot fit a {type(estimator).__name__}. It takes an ELM, QEC-ELM, "
            "Meta-QEC-ELM, RVFL, LEA ensemble or AutoELM."
        )
    given = {"groups": groups, "time": time, "X_val": X_val, "y_val": y_val}
    given["sample_weight_val"] = sample_weight_val
    options = {name: value for name, value in given.items() if value is not None}
    if options and "options" not in inspect.signature(fit_partitions).parameters:
        raise TypeError(f"In elmx.dask.fit, only AutoELM takes {', '.join(options)}.")
    by_row = {
        name: options.pop(name)
        for name in ("groups", "time")
        if not isinstance(given[name], str | int | None)
    }
    table = DaskTable(X, y, sample_weight, is_classifier(estimator), **by_row)
    fit_partitions(
        table,
        **{
            name: value.compute() if dask.is_dask_collection(value) else value
            for name, value in options.items()
        },
    )
    return estimator
