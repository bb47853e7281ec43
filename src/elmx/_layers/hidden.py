"""Hidden layers: their activation, and how their weights are drawn and scaled."""

from __future__ import annotations

import math
from collections.abc import Mapping
from numbers import Real

import numpy as np

from elmx._kernels import simd
from elmx._kernels.inputs import Activation, Layers, Scaling
from elmx._typing import Floats
from elmx._utils.validation import check_number, check_option

_FAF_SETTINGS = ("s0", "a", "c", "sigma")

# With weight_scale="auto", weights are U[−1, 1] times this over sqrt(features + 1), which
# keeps w·x + b where the activation bends, however many features there are.
_GAINS = {"faf": 1.2, "sigmoid": 1.6, "tanh": 0.8, "relu": 2.0, "hardlim": 2.0}
_PLAIN = {name: Activation(name) for name in simd.KINDS}


def make_activation(name: str, settings: Mapping[str, float] | None = None) -> Activation:
    check_option("activation", name, simd.KINDS)
    if settings is None:
        return _PLAIN[name]
    if not isinstance(settings, Mapping):
        raise ValueError(f"activation_params must be a dict or None; got {settings!r}.")
    if settings and name != "faf":
        raise ValueError(f"activation_params apply to 'faf' only, not to {name!r}.")
    for key, value in settings.items():
        check_option("A key of activation_params", key, _FAF_SETTINGS)
        if not isinstance(value, Real) or not math.isfinite(value):
            raise ValueError(f"FAF's {key} must be a finite number; got {value!r}.")
    activation = Activation(name, **{key: float(value) for key, value in settings.items()})
    check_number("FAF's sigma", activation.sigma)
    return activation


def weight_scales(activation: Activation, weight_scale: float | str, n_features: int) -> Floats:
    """The column that turns draws from U[−1, 1] into weights and, in its last row, biases."""
    if not isinstance(weight_scale, str):
        weights = bias = float(weight_scale)
    elif activation.name in _GAINS:
        weights = bias = _GAINS[activation.name] / math.sqrt(n_features + 1)
    else:
        # Centres spread like the rows, and squared distances grow with the features.
        spread = math.sqrt(max(n_features, 1))
        widths = {"multiquadric": spread, "laplacian": 1 / spread, "angular": 2.0}
        weights, bias = 1.5, widths.get(activation.name, 1 / spread**2)
    return np.append(np.full(n_features, weights), bias)[:, None]


def used_rows(scaling: Scaling) -> np.ndarray:
    """Which rows of a layer matter: those of the columns that vary, and the biases."""
    return np.append(scaling.factor != 0, True)


def draw_layers(
    count: int,
    width: int,
    activation: Activation,
    weight_scale: float | str,
    scaling: Scaling,
    rng: np.random.Generator,
) -> Layers:
    """Random layers on which a constant column has no effect, not even through the draws."""
    used = used_rows(scaling)
    scales = weight_scales(activation, weight_scale, int(used.sum()) - 1)
    theta = np.zeros((count, len(used), width))
    theta[:, used] = rng.uniform(-1, 1, (count, len(scales), width)) * scales
    return Layers(theta, activation)
