"""Choose an ensemble's members from a pool, by the five rules of LEA-EELM.

The rules see only outputs and norms, so the candidates can be models of any kind.
"""

from __future__ import annotations

import inspect
import reprlib
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import assert_all_finite

from elmx._kernels import greedy
from elmx._typing import Floats, Indices
from elmx._utils.validation import check_count, check_option, check_weights

__all__ = ["RULES", "divergences", "fisher_distance", "select"]

RULES = ("beta_norm", "greedy_validation", "greedy_complementary", "f_norm", "f_complementary")
"""The names of the rules."""

Rule: TypeAlias = str | Callable[..., ArrayLike]

NORM_RULES = ("beta_norm", "f_norm")
_LEAST_VARIANCE = 1e-300


class _Pool:
    """Candidates' outputs on validation rows, as (candidates, rows, outputs)."""

    def __init__(self, outputs: Any, y: Any, sample_weight: ArrayLike | None) -> None:
        self.outputs, targets = np.asarray(outputs, dtype=np.float64), np.asarray(y)
        assert_all_finite(self.outputs, input_name="outputs")
        assert_all_finite(targets, input_name="y")
        shape = self.outputs.shape
        self.labelled = len(shape) == 3 and shape[2] > 1 and targets.shape == shape[1:2]
        if self.labelled:
            if targets.dtype.kind not in "iub" or targets.min() < 0 or targets.max() >= shape[2]:
                raise ValueError(f"y must hold class indices from 0 to {shape[2] - 1}.")
            self.labels = targets.astype(np.intp)
            targets = self.labels[:, None] == np.arange(shape[2])
        elif len(shape) not in (2, 3) or 0 in shape or targets.shape not in (shape[1:], shape[1:2]):
            raise ValueError(
                "outputs must have shape (candidates, rows) or (candidates, rows, outputs), and y "
                f"the shape of one candidate's outputs; got {shape} and {targets.shape}."
            )
        self.outputs = self.outputs.reshape(*shape[:2], -1)
        self.targets = targets.reshape(shape[1], -1).astype(np.float64)
        weights = check_weights(sample_weight, shape[1])
        self.weights = np.ones(shape[1]) if weights is None else weights

    def residual_products(self) -> tuple[Floats, Floats]:
        """The mean products of the candidates' residuals, and their covariances."""
        n_candidates, _, n_outputs = self.outputs.shape
        roots = np.repeat(np.sqrt(self.weights / (self.weights.sum() * n_outputs)), n_outputs)
        residuals = (self.outputs - self.targets).reshape(n_candidates, -1)
        residuals *= roots
        means = residuals @ roots
        for residual, mean in zip(residuals, means, strict=True):
            residual -= mean * roots
        covariances = residuals @ residuals.T
        return covariances + np.outer(means, means), covariances


def _divergences(products: Floats, covariances: Floats) -> Floats:
    """D per entry of the outputs. Two outputs differ by exactly what their residuals do."""
    squares, variances = np.diag(products), np.maximum(np.diag(covariances), _LEAST_VARIANCE)
    distances = np.maximum(np.add.outer(squares, squares) - 2 * products, 0)
    with np.errstate(over="ignore"):
        return np.minimum(distances / np.add.outer(variances, variances), 1 / _LEAST_VARIANCE)


def _decorrelations(covariances: Floats) -> Floats:
    spreads = np.sqrt(np.maximum(np.diag(covariances), _LEAST_VARIANCE))
    return (1 - covariances / np.outer(spreads, spreads)) / 2


def divergences(
    outputs: ArrayLike, y: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> Floats:
    """``D[c, m] = ‖p_c − p_m‖² / (σ²_c + σ²_m)`` for every pair of candidates.

    p is a candidate's validation output and σ² the variance of its residual.

    Parameters
    ----------
    outputs, y, sample_weight
        As in `select`.

    Returns
    -------
    ndarray of shape (candidates, candidates)

    Examples
    --------
    >>> from elmx.selection import divergences
    >>> divergences([[1.0, -1.0], [-1.0, 1.0]], y=[0.0, 0.0]).round(6).tolist()
    [[0.0, 4.0], [4.0, 0.0]]
    """
    pool = _Pool(outputs, y, sample_weight)
    return _divergences(*pool.residual_products()) * (pool.weights.sum() * pool.outputs.shape[2])


def fisher_distance(H: ArrayLike, coef: ArrayLike, other: ArrayLike, variance: float) -> float:
    """``‖H(coef − other)‖² / variance``: the quadratic form of the Fisher information.

    Parameters
    ----------
    H : array of shape (rows, nodes)
        A hidden matrix.
    coef, other : array of shape (nodes,) or (nodes, outputs)
        Two sets of output weights for it.
    variance : float
        The variance of the noise.

    Returns
    -------
    float

    Examples
    --------
    >>> from elmx.selection import fisher_distance
    >>> fisher_distance([[2.0, 0.0], [0.0, 1.0]], [1.0, 1.0], [0.0, 1.0], variance=2.0)
    2.0
    """
    if not variance > 0:
        raise ValueError(f"variance must be a positive number; got {variance!r}.")
    return float(np.square(np.asarray(H) @ np.subtract(coef, other)).sum() / variance)


def _per_candidate(name: str, values: ArrayLike | None, n: int) -> Floats:
    checked = np.asarray(values, dtype=np.float64)
    if checked.shape != (n,) or np.isnan(checked).any():
        raise ValueError(f"{name} must have one number for each of the {n} candidates.")
    return checked


def check_rule(name: str, rule: Rule) -> None:
    if not callable(rule):
        check_option(f"{name}, unless it is a function,", rule, RULES)


def _own_choice(
    rule: Callable[..., ArrayLike], outputs: Any, y: Any, n_members: int, weights: Floats | None
) -> Indices:
    """Ask a user's rule, and check its answer. It gets copies, so that it may write to them."""
    weighs = weights is not None and "sample_weight" in inspect.signature(rule).parameters
    extra = {"sample_weight": np.array(weights)} if weighs else {}
    answer = rule(np.array(outputs, np.float64), np.array(y), n_members, **extra)
    chosen, n = np.asarray(answer), len(outputs)
    if not (
        chosen.shape == (n_members,)
        and chosen.dtype.kind in "iu"
        and len(np.intersect1d(chosen, np.arange(n))) == n_members
    ):
        raise ValueError(
            f"A selection function must return {n_members} different integers from 0 to {n - 1}, "
            f"the indices of its choice among the outputs; got {reprlib.repr(answer)}."
        )
    return chosen.astype(np.intp)


def select(
    rule: Rule,
    outputs: ArrayLike | None,
    y: ArrayLike | None,
    n_members: int,
    *,
    coef_norms: ArrayLike | None = None,
    fit_norms: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> Indices:
    """Choose `n_members` candidates, and return their indices in the order chosen.

    Parameters
    ----------
    rule : str or callable
        One of `RULES`, or a function ``rule(outputs, y, n_members)`` that returns `n_members`
        different indices. If it has a parameter ``sample_weight``, it gets the weights too.
    outputs : array of shape (candidates, rows) or (candidates, rows, outputs)
        Each candidate's raw outputs on the validation rows. The two norm rules use neither
        these nor y, which may then be None.
    y : array
        Targets in the shape of one candidate's outputs, for an ensemble that averages. Or,
        where there is one output per class, a class index per row, for an ensemble that votes.
    n_members : int
        How many to choose.
    coef_norms : array of shape (candidates,), optional
        Each candidate's ``‖β‖``. ``"beta_norm"`` needs it, and every rule breaks ties by it,
        then by index.
    fit_norms : array of shape (candidates,), optional
        Each candidate's ``‖Hβ‖`` on its training rows. ``"f_norm"`` needs it.
    sample_weight : array of shape (rows,), optional
        Weights of the validation rows.

    Returns
    -------
    ndarray of shape (n_members,)

    References
    ----------
    "Information-Geometric Selection for Validation-Guided Ensembles of Extreme Learning
    Machines: The LEA-EELM Framework".

    Examples
    --------
    Candidate 1 is best alone, and the error of candidate 2 offsets its error.

    >>> from elmx.selection import select
    >>> outputs = [[1.2, 2.2], [1.1, 2.1], [0.8, 1.8]]
    >>> select("greedy_validation", outputs, y=[1.0, 2.0], n_members=2).tolist()
    [1, 2]
    """
    check_rule("rule", rule)
    check_count("n_members", n_members)
    pool = None if rule in NORM_RULES else _Pool(outputs, y, sample_weight)
    norms = fit_norms if rule == "f_norm" else coef_norms
    if pool is None and norms is None:
        raise ValueError(f"{rule!r} needs {'fit_norms' if rule == 'f_norm' else 'coef_norms'}.")
    n = len(np.atleast_1d(np.asarray(norms)) if pool is None else pool.outputs)
    if n_members > n:
        raise ValueError(f"n_members must be at most the {n} candidates; got {n_members}.")
    if callable(rule):
        weights = None if pool is None or sample_weight is None else pool.weights
        return _own_choice(rule, outputs, y, n_members, weights)
    order = np.arange(n)
    if coef_norms is not None:
        order = np.argsort(_per_candidate("coef_norms", coef_norms, n), kind="stable")
    if rule == "f_norm":
        order = order[np.argsort(_per_candidate("fit_norms", fit_norms, n)[order], kind="stable")]
    if pool is None:
        return order[:n_members]

    if rule == "f_complementary" or not pool.labelled:
        products, covariances = (pairs[np.ix_(order, order)] for pairs in pool.residual_products())
    ensemble: greedy.PartialEnsemble
    if pool.labelled:
        labels = pool.outputs.argmax(axis=2)[order]
        ensemble = greedy.Voting(labels, pool.labels, pool.weights)
    else:
        ensemble = greedy.Averaging(products)

    contrasts = None
    if rule == "f_complementary":
        contrasts = _divergences(products, covariances)
    elif rule == "greedy_complementary" and pool.labelled:
        contrasts = (
            np.array([(labels != own) @ pool.weights for own in labels]) / pool.weights.sum()
        )
    elif rule == "greedy_complementary":
        contrasts = _decorrelations(covariances)
    return order[greedy.grow(ensemble, n_members, contrasts, rule == "f_complementary")]
