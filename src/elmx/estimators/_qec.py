"""QEC-ELM, whose output weights have a fixed norm, and Meta-QEC-ELM, which stacks them."""

from __future__ import annotations

import copy
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from elmx._data.row_source import RowSource
from elmx._data.scaling import scaled_table, summarise
from elmx._kernels.inputs import Layers
from elmx._layers.network import Network
from elmx._layers.sizes import tune_sizes
from elmx._layers.stacking import Stack
from elmx._layers.widths import QEC_WIDTH, varying_columns
from elmx._solvers.leave_one_out import least_error, loo_path
from elmx._solvers.norm_constrained import Sphere, SphereFit
from elmx._solvers.ridge import r_factor_sums
from elmx._utils.docstrings import with_sections
from elmx._utils.validation import check_count, check_number, make_rng
from elmx.estimators._base import RandomLayerEstimator, SingleLayerEstimator, parameters
from elmx.estimators._mixins import Classifier, Regressor
from elmx.estimators._stacked import StackedEstimator

# With radius="auto", predictions may leave the training targets' range by this share of it.
_RANGE_MARGIN = 0.1
# With n_bases="auto": the most bases, and the rows that each needs for every column.
_MOST_BASES, _BASE_ROWS_PER_COLUMN = 5, 4

_PARAMETERS = """\
    n_hidden : int, "auto" or "tuned", default="auto"
        The number of nodes in a hidden layer. "auto" is four times the greater of √rows and the
        columns, from 50 to 1,000; with a number for `radius` it is 50. "tuned" chooses it by the
        error on a quarter of the rows, then fits on all of them.
    radius : float or "auto", default="auto"
        The norm of each output's weights, for the scaled target. "auto" is the radius of the
        best ridge fit, and keeps predictions within a tenth of the training targets' range.
        The paper has 1, which is too short for a smooth curve.
    acceleration : float, default=0.5
    tol : float, default=1e-12
        Settings of the λ iteration; see `elmx.readout.norm_constrained`.
    scaling : {"auto", "minmax", "standard", "robust", None}, default="auto"
        "minmax" maps the inputs to [−1, 1] and a numeric target to [0, 1]. "auto" is that with
        a number for `radius`, and otherwise "robust".
    weight_scale : float or "auto", optional
        As in `ELMRegressor`. By default it is 1 with a number for `radius`, and otherwise "auto".
    activation, activation_params, random_state, n_jobs, verbose
        As in `ELMRegressor`.
"""
_REFERENCES = """
    References
    ----------
    "A Novel Meta-ELM with Orthogonal Constraints for Regression Problems".
"""
_QEC_SECTIONS = f"""
    Parameters
    ----------
{_PARAMETERS}
    Attributes
    ----------
    n_hidden_ : int
        The number of nodes.
    multiplier_, n_iter_, radius_ : scalar, or ndarray of shape (n_outputs,)
        The Lagrange multiplier λ, the steps taken to find it, and the norm of the weights.
    hidden_weights_, hidden_biases_, coef_, intercept_ : ndarray
        As in `ELMRegressor`. `coef_` is in the target's own units.
{_REFERENCES}"""
_META_SECTIONS = f"""
    Parameters
    ----------
    n_bases : int, "auto" or "tuned", default="auto"
        The rows are shuffled into this many parts, with one QEC-ELM fitted on each. "auto" is 5,
        or with ``radius="auto"`` fewer if a part would have under four rows for each column.
        "tuned" chooses among 1, 3, 9 and 27.
{_PARAMETERS}
    Attributes
    ----------
    n_bases_, n_hidden_ : int
        The number of bases, and of nodes in each.
    member_weights_ : ndarray of shape (n_bases,)
        The top layer's weights. With classes or a 2-D target, this and those below have one
        more axis, last, for the outputs.
    multiplier_, n_iter_, radius_ : scalar
        The top layer's λ, the steps taken to find it, and the norm of its weights.
    base_multipliers_, base_n_iter_, base_radii_ : ndarray of shape (n_bases,)
        The same for each base.
{_REFERENCES}"""


@parameters
class _Constrained(RandomLayerEstimator):
    n_hidden: int | str = "auto"
    weight_scale: Any = None
    radius: float | str = "auto"
    acceleration: float = 0.5
    tol: float = 1e-12
    scaling: str | None = "auto"

    def _check_params(self) -> None:
        super()._check_params()
        check_count("n_hidden", self.n_hidden, options=["auto", "tuned"])
        check_number("radius", self.radius, options=["auto"])
        check_number("acceleration", self.acceleration, zero=True)
        check_number("tol", self.tol, below=1)

    def _follows_paper(self) -> bool:
        """A given radius has a meaning only in the paper's units, and with its weights."""
        return not isinstance(self.radius, str)

    def _scaling(self) -> str | None:
        if self.scaling != "auto":
            return self.scaling
        return "minmax" if self._follows_paper() else "robust"

    def _weight_scale(self) -> float | str:
        if self.weight_scale is not None:
            return self.weight_scale
        return 1.0 if self._follows_paper() else "auto"

    def _width(self, table: RowSource) -> int | str:
        """A number, or "tuned"."""
        if self.n_hidden != "auto":
            return self.n_hidden
        return QEC_WIDTH.fewest if self._follows_paper() else QEC_WIDTH.width("auto", table)

    def _fit_layers(self, table: RowSource, layers: Layers, rng: np.random.Generator) -> None:
        raise NotImplementedError

    def _tuned_sizes(self, table: RowSource, n_bases: int | str) -> tuple[int, int]:
        width = self._width(table)
        if not (isinstance(n_bases, str) or isinstance(width, str)):
            return n_bases, width
        trial, rng = copy.copy(self).set_params(verbose=0), make_rng(self.random_state)
        seed = int(rng.integers(2**63))

        def fit(train: RowSource, layers: Layers) -> Network:
            trial._fit_layers(train, layers, np.random.default_rng(seed))
            return trial._network

        draw = partial(self._draw_layers, table=table, rng=rng)
        best = tune_sizes(table, n_bases, width, draw, fit, seed)
        if self.verbose:
            print(f"tuned to {best.n_bases} × {best.width} nodes")
        return best.n_bases, best.width

    def _sphere(self) -> Sphere:
        return Sphere(float(self.radius), self.acceleration, self.tol)

    def _fit_alone(self, table: RowSource, layer: Layers) -> SphereFit:
        if self.radius != "auto":
            return self._sphere().fit(table, layer)
        fit = loo_path(table, layer, thorough=True).fit()
        return SphereFit.of_ridge(fit.coef, fit.alpha)

    def _guard_against_far_rows(self, table: RowSource) -> None:
        """A large radius makes a steep model, which a row far from the others sends far off."""
        if self.radius == "auto" and not table.rows.n_classes:
            seen = summarise(table, of_targets=True)
            margin = _RANGE_MARGIN * (seen.high - seen.low)
            bounds = np.array([seen.low - margin, seen.high + margin])
            self._network = replace(self._network, bounds=bounds)


@parameters
class _QECELM(_Constrained, SingleLayerEstimator):
    def _fit_table(self, table: RowSource) -> None:
        table = scaled_table(self._scaling(), table)
        sizes, rng = self._tuned_sizes(table, 1), make_rng(self.random_state)
        self._fit_layers(table, self._draw_layers(*sizes, table, rng), rng)

    def _fit_layers(self, table: RowSource, layer: Layers, rng: np.random.Generator) -> None:
        fit = self._fit_alone(table, layer)
        self._network = Network.in_target_units(table.rows, layer, fit.coef[None])
        self._guard_against_far_rows(table)
        self.multiplier_, self.n_iter_ = map(self._per_output, (fit.multipliers, fit.n_iter))
        self.radius_ = self._per_output(np.linalg.norm(fit.coef, axis=0))
        if self.verbose:
            print(f"radius = {self.radius_}, multiplier = {self.multiplier_}")


@parameters
class _MetaQECELM(StackedEstimator, _Constrained):
    n_bases: int | str = "auto"
    # `StackedEstimator` comes first, and would bring the baselines' defaults.
    n_hidden: int | str = "auto"
    weight_scale: Any = None
    scaling: str | None = "auto"

    _size_options: ClassVar[tuple[str, ...]] = ("auto", "tuned")

    def _sizes(self, table: RowSource) -> tuple[int, int]:
        if self.n_bases != "auto":
            return self._tuned_sizes(table, self.n_bases)
        base_rows = 1
        if not self._follows_paper():
            base_rows = _BASE_ROWS_PER_COLUMN * (varying_columns(table) + 1)
        n_bases = min(max(table.totals.n_rows // base_rows, 1), _MOST_BASES)
        return self._tuned_sizes(table, n_bases)

    def _fit_base(self, part: RowSource, layer: Layers, whole: RowSource) -> SphereFit:
        if self.radius != "auto" or part.totals.n_rows == whole.totals.n_rows:
            return self._fit_alone(part, layer)
        # Leave-one-out overfits a small part, so the rows outside it choose the radius.
        spectrum = r_factor_sums(part, layer, intercept=False).spectrum()
        alphas = spectrum.alpha_grid()
        path = np.hstack([spectrum.coef(alpha) for alpha in alphas])[None]
        errors = whole.squared_errors(layer, path) - part.squared_errors(layer, path)
        alpha = alphas[least_error(np.maximum(errors, 0))]
        return SphereFit.of_ridge(spectrum.coef(alpha), alpha)

    def _fit_top(self, stack: Stack) -> list[SphereFit]:
        spectra = stack.spectra()
        if self.radius != "auto":
            return [self._sphere().solve(spectrum) for spectrum in spectra]
        return [
            SphereFit.of_ridge(spectrum.coef(alpha), alpha)
            for spectrum, alpha in zip(spectra, stack.loo_alphas(spectra), strict=True)
        ]

    def _keep_fits(self, table: RowSource, bases: list[SphereFit], tops: list[SphereFit]) -> None:
        super()._keep_fits(table, bases, tops)
        self._guard_against_far_rows(table)
        self.multiplier_ = self._per_output(np.hstack([top.multipliers for top in tops]))
        self.n_iter_ = self._per_output(np.hstack([top.n_iter for top in tops]))
        self.radius_ = np.linalg.norm(self.member_weights_, axis=0)
        self.base_multipliers_ = self._per_output(np.array([base.multipliers for base in bases]))
        self.base_n_iter_ = self._per_output(np.array([base.n_iter for base in bases]))
        self.base_radii_ = self._per_output(np.linalg.norm([base.coef for base in bases], axis=1))


@with_sections(_QEC_SECTIONS)
class QECELMRegressor(Regressor, _QECELM):
    """An ELM whose output weights have a fixed norm, for numeric targets.

    ``radius=1.0`` gives the Meta-QEC-ELM paper's settings. The defaults adapt the radius, the
    weights and the sizes to the table.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from elmx import QECELMRegressor
    >>> model = QECELMRegressor(radius=2, random_state=0).fit(*load_diabetes(return_X_y=True))
    >>> print(f"{model.radius_:.3f}")
    2.000
    """


@with_sections(_QEC_SECTIONS)
class QECELMClassifier(Classifier, _QECELM):
    """An ELM whose output weights have a fixed norm, for classes.

    ``radius=1.0`` gives the Meta-QEC-ELM paper's settings. The defaults adapt the radius, the
    weights and the sizes to the table.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from elmx import QECELMClassifier
    >>> model = QECELMClassifier(radius=1, random_state=0).fit(*load_iris(return_X_y=True))
    >>> model.radius_.round(3)
    array([1., 1., 1.])
    """


@with_sections(_META_SECTIONS)
class MetaQECELMRegressor(Regressor, _MetaQECELM):
    """QEC-ELMs under a constrained top layer, for numeric targets.

    ``radius=1.0`` gives the Meta-QEC-ELM paper's settings. The defaults adapt the radius, the
    weights and the sizes to the table.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from elmx import MetaQECELMRegressor
    >>> X, y = make_friedman1(1000, random_state=0)
    >>> model = MetaQECELMRegressor(n_bases=4, n_hidden="tuned", random_state=0).fit(X, y)
    >>> model.member_weights_.shape
    (4,)
    >>> model.score(X, y) > 0.7
    True
    """


@with_sections(_META_SECTIONS)
class MetaQECELMClassifier(Classifier, _MetaQECELM):
    """QEC-ELMs under a constrained top layer, for classes.

    ``radius=1.0`` gives the Meta-QEC-ELM paper's settings. The defaults adapt the radius, the
    weights and the sizes to the table.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from elmx import MetaQECELMClassifier
    >>> model = MetaQECELMClassifier(n_bases=2, random_state=0).fit(*load_iris(return_X_y=True))
    >>> model.member_weights_.shape
    (2, 3)
    """
