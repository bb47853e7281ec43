"""Checks of parameters and arrays, with messages that name the cause."""

from __future__ import annotations

import math
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.utils import check_array, check_random_state

from elmx._typing import Floats, Matrix
from elmx._utils.machine import usable_memory

FLOAT_TYPES = [np.float64, np.float32]
MOST_CLASSES = 5000


class TooLargeError(MemoryError, ValueError):
    """A request that this machine's memory cannot hold."""


def _refuse(name: str, value: object, allowed: list[str]) -> ValueError:
    listed = ", ".join(allowed[:-1]) + " or " * (len(allowed) > 1) + allowed[-1]
    return ValueError(f"{name} must be {listed}; got {value!r}.")


def _is_option(value: object, options: Collection[str | None]) -> bool:
    return (value is None or isinstance(value, str)) and value in options


def check_option(name: str, value: object, options: Collection[str | None]) -> None:
    if not _is_option(value, options):
        raise _refuse(name, value, [repr(option) for option in options])


def check_flag(name: str, value: object) -> None:
    if not isinstance(value, bool | np.bool_):
        raise _refuse(name, value, ["True", "False"])


def check_count(
    name: str, value: Any, *, least: int = 1, options: Collection[str | None] = ()
) -> None:
    is_count = isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least
    if not (is_count or _is_option(value, options)):
        raise _refuse(name, value, [f"an integer of at least {least}", *map(repr, options)])


def check_number(
    name: str,
    value: Any,
    *,
    zero: bool = False,
    below: float = math.inf,
    options: Collection[str | None] = (),
) -> None:
    """Require a finite number above 0 (or equal, with `zero`), or one of the options."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if (is_number and (0 < value < below or (zero and value == 0))) or _is_option(value, options):
        return
    wanted = "a number of at least 0" if zero else "a positive number"
    if below < math.inf:
        wanted += f" below {below:g}"
    raise _refuse(name, value, [wanted, *map(repr, options)])


def make_rng(random_state: Any) -> np.random.Generator:
    """A generator from a seed, a generator, a RandomState, or NumPy's global state for None."""
    if isinstance(random_state, np.random.Generator):
        return random_state
    if isinstance(random_state, Integral):
        check_count("random_state", random_state, least=0)
        return np.random.default_rng(int(random_state))
    return np.random.default_rng(check_random_state(random_state).randint(2**31, size=4))


def unmasked(values: Any) -> Any:
    """A masked array with NaN in its masked cells. NumPy's conversions would expose them."""
    if not (isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values)):
        return values
    blank = np.array("NaT", values.dtype) if values.dtype.kind in "mM" else np.nan
    cells = values.data if values.dtype.kind in "biufmM" else values.data.astype(object)
    return np.where(values.mask, blank, cells)


def check_weights(weights: ArrayLike | None, n: int, name: str = "sample_weight") -> Floats | None:
    if weights is None:
        return None
    weights = np.full(n, weights) if isinstance(weights, Real) else unmasked(weights)
    checked = check_array(weights, ensure_2d=False, dtype=np.float64, order="C", input_name=name)
    if checked.shape != (n,):
        raise ValueError(f"{name} must have one value per row, shape ({n},); got {checked.shape}.")
    if checked.min() < 0:
        raise ValueError(f"{name} has negative values.")
    if checked.max() == 0:
        raise ValueError(f"{name} is zero for every row; at least one weight must be non-zero.")
    return checked


def check_class_count(classes: NDArray[Any]) -> None:
    """Each class is an output, so time and memory grow with rows × classes."""
    if len(classes) > MOST_CLASSES:
        cause = (
            "If these are amounts, such as prices, use a regressor."
            if classes.dtype.kind in "iuf"
            else "It may hold identifiers, or amounts written as text, which need a regressor."
        )
        raise ValueError(
            f"y has {len(classes):,} distinct values, and a classifier takes at most "
            f"{MOST_CLASSES:,} classes. {cause}"
        )


def refuse_feature_selectors(model: object) -> None:
    """For the getter of a `coef_` that has a row per node.

    `RFE` and `SelectFromModel` take any `coef_` for weights of the columns, whatever its shape,
    and scikit-learn has no tag by which to decline.
    """
    if sys._getframe(2).f_globals.get("__name__", "").startswith("sklearn.feature_selection"):
        raise ValueError(
            f"The coef_ of {type(model).__name__} weighs hidden nodes, so it cannot rank columns. "
            "Use SequentialFeatureSelector, or an AutoELM estimator, which has "
            "feature_importances_."
        )


def kernel_ready(X: Matrix) -> Matrix:
    """A checked float matrix in a form that the kernels can read. Usually X itself."""
    if isinstance(X, np.ndarray):
        return X if X.flags.aligned else X.copy()
    X = sparse.csr_array(X)
    X.check_format(full_check=True)
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X


def require_memory(n_values: float, request: str) -> None:
    """Refuse a request whose `n_values` float64 numbers cannot fit, before any is allocated."""
    if 8 * n_values > usable_memory():
        raise TooLargeError(
            f"{request} would need about {8 * n_values / 1e9:,.1f} GB of memory, "
            f"and this machine has {usable_memory() / 1e9:,.1f} GB."
        )


@contextmanager
def naming_memory(request: str) -> Iterator[None]:
    """For work whose need cannot be told beforehand: if memory runs out, say for what."""
    try:
        yield
    except TooLargeError:
        raise
    except MemoryError as error:
        raise TooLargeError(
            f"{request} needs more memory than is free, of this machine's "
            f"{usable_memory() / 1e9:,.1f} GB."
        ) from error
