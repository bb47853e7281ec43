"""A table, and its seeded division into training, validation and test rows."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.metrics import accuracy_score
from sklearn.model_selection import train_test_split
from sklearn.utils import check_consistent_length
from sklearn.utils.validation import has_fit_parameter

from elmx._utils.row_order import warn_of_other_order
from elmx._utils.validation import check_flag, check_option

_UNITS: dict[str, Any] = {"target": lambda y, axis: 1.0, "std": np.std, "range": np.ptp}


@dataclass(frozen=True, eq=False)
class Dataset:
    """A table to compare methods on.

    Parameters
    ----------
    name : str
    X, y : array or frame
    classify : bool
        True for classes: splits are stratified, and the score is accuracy. Otherwise it is RMSE.
    sizes : (train, validation, test), default=(0.75, 0, 0.25)
        Counts of rows, or shares of the table.
    rmse_unit : {"target", "std", "range"}, default="target"
        Report RMSE as it is, or over the standard deviation or range of the training targets.
    y_clean : array, optional
        Targets without noise, against which the test rows are scored.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from elmx.study import Dataset
    >>> iris = Dataset("iris", *load_iris(return_X_y=True), classify=True, sizes=(0.6, 0.2, 0.2))
    >>> iris.split(seed=0).X_val.shape
    (30, 4)
    """

    name: str
    X: Any
    y: Any
    _: KW_ONLY
    classify: bool
    sizes: tuple[float, float, float] = (0.75, 0, 0.25)
    rmse_unit: str = "target"
    y_clean: Any = None

    def __post_init__(self) -> None:
        check_flag("classify", self.classify)
        check_option("rmse_unit", self.rmse_unit, _UNITS)
        for name in ("y", "y_clean"):
            # scikit-learn cannot take rows from pandas' own arrays, such as `series.values`.
            if hasattr(values := getattr(self, name), "to_numpy") and not hasattr(values, "iloc"):
                object.__setattr__(self, name, np.asarray(values))
        warn_of_other_order(self.X, y=self.y, y_clean=self.y_clean)
        check_consistent_length(self.X, self.y, self.y_clean)
        counts = self._counts()
        if len(counts) != 3 or min(counts) < 0 or 0 in counts[::2] or sum(counts) > len(self.y):
            raise ValueError(
                f"sizes must be (train, validation, test), with some training and test rows and "
                f"at most the {len(self.y)} rows of {self.name!r} in all; got {self.sizes}."
            )

    def _counts(self) -> list[int]:
        return [int(s if isinstance(s, Integral) else s * len(self.y) + 1e-9) for s in self.sizes]

    @property
    def metric(self) -> str:
        return "accuracy" if self.classify else "rmse"

    def split(self, seed: int) -> Split:
        """The same seed always gives the same rows."""
        n_train, n_val, n_test = self._counts()

        def divide(*arrays: Any, kept: int, taken: int) -> list[Any]:
            strata = arrays[1] if self.classify else None
            if strata is not None and np.unique(strata, return_counts=True)[1].min() < 2:
                strata = None  # A class of one row cannot be on both sides.
            return train_test_split(
                *arrays, train_size=kept, test_size=taken, stratify=strata, random_state=seed
            )

        clean = self.y if self.y_clean is None else self.y_clean
        X, X_test, y, _, _, y_test = divide(
            self.X, self.y, clean, kept=n_train + n_val, taken=n_test
        )
        X_val = y_val = None
        if n_val:
            X, X_val, y, y_val = divide(X, y, kept=n_train, taken=n_val)
        return Split(self, seed, X, y, X_val, y_val, X_test, y_test)


@dataclass(frozen=True, eq=False)
class Split:
    """The rows of one run.

    Attributes
    ----------
    data : Dataset
    seed : int
    X_train, y_train, X_val, y_val, X_test, y_test : array or frame
        `X_val` and `y_val` are None where the data set has no validation rows.
    """

    data: Dataset
    seed: int
    X_train: Any
    y_train: Any
    X_val: Any
    y_val: Any
    X_test: Any
    y_test: Any

    def fit(self, estimator: Any) -> Any:
        """Fit a copy on the training rows, with the validation rows if its `fit` takes `X_val`.

        An estimator with ``early_stopping=False`` has no use for them, and gets none.
        Each `random_state` that is None, nested ones included, becomes this run's seed.
        """
        model = clone(estimator)
        unset = [
            k for k, v in model.get_params().items() if k.endswith("random_state") and v is None
        ]
        model.set_params(**dict.fromkeys(unset, self.seed))
        declines = getattr(model, "early_stopping", None) is False
        if self.X_val is not None and not declines and has_fit_parameter(model, "X_val"):
            return model.fit(self.X_train, self.y_train, X_val=self.X_val, y_val=self.y_val)
        return model.fit(self.X_train, self.y_train)

    def score(self, model: Any, *, validation: bool = False) -> float:
        """A fitted model's accuracy or RMSE on the test rows, or on the validation rows."""
        X, y = (self.X_val, self.y_val) if validation else (self.X_test, self.y_test)
        if self.data.classify:
            return float(accuracy_score(y, model.predict(X)))
        y = np.asarray(y, dtype=float)
        unit = _UNITS[self.data.rmse_unit](np.asarray(self.y_train, dtype=float), axis=0)
        errors = (np.reshape(model.predict(X), y.shape) - y) / unit
        return float(np.hypot.reduce(errors.ravel(), initial=0) / np.sqrt(errors.size))
