"""QEC-ELM, whose output weights have a fixed norm, and Meta-QEC-ELM, which stacks them."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from elmx._data.row_source import RowSource
from elmx._data.scaling import scaled_table, summarise
from elmx._kernels.inputs import Layers
from elmx._layers.network import Network
from elmx._layers.stacking import Stack
from elmx._solvers.leave_one_out import least_error, loo_path
from elmx._solvers.norm_constrained import Sphere, SphereFit
from elmx._solvers.ridge import r_factor_sums
from elmx._utils.validation import check_count, check_number, make_rng
from elmx.estimators._base import RandomLayerEstimator, SingleLayerEstimator, parameters
from elmx.estimators._mixins import Classifier, Regressor
from elmx.estimators._stacked import StackedEstimator

# With radius="auto", predictions may leave the training targets' range by this share of it.
_RANGE_MARGIN = 0.1

_PARAMETERS = """
    Parameters
    ----------{}
    n_hidden : int, default=50
        The number of nodes in a hidden layer.
    radius : float or "auto", default=1.0
        The norm of each output's weights, for the scaled target. "auto" is the radius of the
        best ridge fit, and keeps predictions within a tenth of the training targets' range.
    acceleration : float, default=0.5
    tol : float, default=1e-12
        Settings of the λ iteration; see `elmx.readout.norm_constrained`.
    scaling : {{"minmax", "standard", "robust", None}}, default="minmax"
        "minmax" maps the inputs to [−1, 1] and a numeric target to [0, 1].
    activation, activation_params, weight_scale, random_state, n_jobs, verbose
        As in `ELMRegressor`, but `weight_scale` is 1 by default.
"""


@parameters
class _Constrained(RandomLayerEstimator):
    radius: float | str = 1.0
    acceleration: float = 0.5
    tol: float = 1e-12
    scaling: str | None = "minmax"

    def _check_params(self) -> None:
        super()._check_params()
        check_count("n_hidden", self.n_hidden)
        check_number("radius", self.radius, options=["auto"])
        check_number("acceleration", self.acceleration, zero=True)
        check_number("tol", self.tol, below=1)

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
    __doc__ = f"""{_PARAMETERS.format("")}
    Attributes
    ----------
    multiplier_, n_iter_, radius_ : scalar, or ndarray of shape (n_outputs,)
        The Lagrange multiplier λ, the steps taken to find it, and the norm of the weights.
    hidden_weights_, hidden_biases_, coef_, intercept_
        As in `ELMRegressor`. `coef_` is in the target's own units.
    """

    def _fit_table(self, table: RowSource) -> None:
        table = scaled_table(self.scaling, table)
        layer = self._draw_layers(1, self.n_hidden, table, make_rng(self.random_state))
        fit = self._fit_alone(table, layer)
        self._network = Network.in_target_units(table.rows, layer, fit.coef[None])
        self._guard_against_far_rows(table)
        self.multiplier_, self.n_iter_ = map(self._per_output, (fit.multipliers, fit.n_iter))
        self.radius_ = self._per_output(np.linalg.norm(fit.coef, axis=0))
        if self.verbose:
            print(f"radius = {self.radius_}, multiplier = {self.multiplier_}")


@parameters
class _MetaQECELM(_Constrained, StackedEstimator):
    __doc__ = (
        _PARAMETERS.format(
            """
    n_bases : int, default=5
        The rows are shuffled into this many parts, with one QEC-ELM fitted on each."""
        )
        + """
    Attributes
    ----------
    member_weights_ : ndarray of shape (n_bases,)
        The top layer's weights.
    multiplier_, n_iter_, radius_ : scalar
        The top layer's λ, the steps taken to find it, and the norm of its weights.
    base_multipliers_, base_n_iter_, base_radii_ : ndarray of shape (n_bases,)
        The same for each base.

    With classes or a 2-D target, each of these has one more axis, last, for the outputs.
    """
    )

    def _fit_base(self, part: RowSource, layer: Layers, whole: RowSource) -> SphereFit:
        if self.radius != "auto" or self.n_bases == 1:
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


class QECELMRegressor(Regressor, _QECELM):
    __doc__ = (
        f"An ELM whose output weights have a fixed norm, for numeric targets.\n{_QECELM.__doc__}"
    )


class QECELMClassifier(Classifier, _QECELM):
    __doc__ = f"An ELM whose output weights have a fixed norm, for classes.\n{_QECELM.__doc__}"


class MetaQECELMRegressor(Regressor, _MetaQECELM):
    __doc__ = f"QEC-ELMs under a constrained top layer, for numeric targets.\n{_MetaQECELM.__doc__}"


class MetaQECELMClassifier(Classifier, _MetaQECELM):
    __doc__ = f"QEC-ELMs under a constrained top layer, for classes.\n{_MetaQECELM.__doc__}"
