"""Radial nodes centred on training rows, and the metrics that they measure distance by."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.distance import pdist

from elmx._auto.holdout import TrainingSet
from elmx._auto.members import FeatureMap, Layer, Member
from elmx._auto.readout import Fit, fit_interpolating, fit_readout, scores
from elmx._kernels.auto import nodes
from elmx._kernels.auto.inputs import RadialNodes
from elmx._typing import Float32Array, Floats
from elmx._utils.parallel import Workers

# Up to this many rows per node wanted, a node on every row costs about the same, and fits better.
_ROWS_PER_NODE = 2.0
_FIRST_ALPHA = 0.1
_PILOT_NODES = 400
_PILOT_ROWS = 5000
_PILOT_CHECK_ROWS = 1000
_GRADIENT_ROWS = 1500
_DISTANCE_ROWS = 128
_CENTRE_CANDIDATES = 60_000
_MOST_MIXED_COLUMNS = 400
_MOST_DIRECTIONS = 64
_DIAGONAL_SHARE = 0.3
# A node's gradient is its slope function times the step from the row to its centre.
_SLOPES = {"laplace": "laplace_slope", "matern": "laplace", "gaussian": "gaussian"}


@dataclass(frozen=True)
class KernelSpec:
    """A kind of node, and its width as a multiple of the median distance between rows."""

    kind: str
    width: float


def fit_radial(
    view: FeatureMap,
    shape: KernelSpec,
    sample: TrainingSet,
    n_nodes: int,
    workers: Workers,
    alpha: float = _FIRST_ALPHA,
    n_alphas: int = 7,
) -> Fit:
    """Fit about `n_nodes` nodes, centred on the first of the shuffled rows."""
    view = _at_width(view, shape, sample.X_binned)
    if len(sample) <= _ROWS_PER_NODE * n_nodes:
        layer = _layer(shape.kind, view, sample.X_binned)
        return fit_interpolating(layer, sample, alpha, n_alphas, workers)
    layer = _layer(shape.kind, view, sample.X_binned[:, :n_nodes])
    return fit_readout(layer, sample, alpha, n_alphas, workers)


def enlarge(
    member: Member,
    sample: TrainingSet,
    n_nodes: int,
    n_alphas: int,
    rng: np.random.Generator,
    workers: Workers,
) -> Fit:
    """A member like this one with about `n_nodes` nodes, more of them where this one errs."""
    kind, view = member.layer.nodes.kind, member.layer.view
    assert view is not None
    if len(sample) <= _ROWS_PER_NODE * n_nodes:
        layer = _layer(kind, view, sample.X_binned)
        return fit_interpolating(layer, sample, member.alpha, n_alphas, workers)
    need = _need_for_centres(member, sample, workers)
    rows = np.argsort(rng.exponential(size=len(need)) / need)[:n_nodes]
    layer = _layer(kind, view, sample[rows].X_binned)
    return fit_readout(layer, sample, member.alpha, n_alphas, workers)


def _layer(kind: str, view: FeatureMap, centres: Float32Array) -> Layer:
    return Layer(RadialNodes(kind, view(centres).T.copy()), view)


def _need_for_centres(member: Member, sample: TrainingSet, workers: Workers) -> Floats:
    """How much each of the first rows deserves a node. Held-out targets have no say."""
    rows = sample.train[:_CENTRE_CANDIDATES]
    if not len(rows):
        return np.ones(len(sample))
    errors = (
        np.linalg.norm(scores(member, rows.X_binned, workers) - rows.targets, axis=1) * rows.weights
    )
    need = np.full(min(len(sample), _CENTRE_CANDIDATES), errors.mean())
    need[: len(rows)] = errors
    return need + 0.1 * errors.mean() + 1e-12


def _at_width(view: FeatureMap, shape: KernelSpec, X_binned: Float32Array) -> FeatureMap:
    points = view(X_binned[:, :_DISTANCE_ROWS]).T
    distances = pdist(points, "cityblock" if shape.kind == "manhattan" else "euclidean")
    distances = distances[distances > 1e-6]
    unit = shape.width * (np.median(distances) if len(distances) else 1.0)
    return replace(view, levels=view.levels / np.float32(unit))


def whitened_view(view: FeatureMap, X_binned: Float32Array) -> FeatureMap:
    """Undo the correlations between columns, so that small differences between them count."""
    if len(view.columns) > min(_MOST_MIXED_COLUMNS, X_binned.shape[1] / 2):
        return view
    variances, directions = np.linalg.eigh(np.atleast_2d(np.cov(view(X_binned[:, :_PILOT_ROWS]))))
    stretch = (np.maximum(variances, 0) + 0.01 * variances.mean() + 1e-12) ** -0.5
    return replace(view, projection=directions * stretch @ directions.T)


def learned_view(
    view: FeatureMap,
    shape: KernelSpec,
    sample: TrainingSet,
    n_rounds: int,
    rng: np.random.Generator,
    workers: Workers,
) -> FeatureMap:
    """Stretch the directions along which the target changes, and shrink the others.

    The metric is the average outer product of a pilot member's gradients, as in Recursive
    Feature Machines (Radhakrishnan et al., 2024).
    """
    alpha, rows = _FIRST_ALPHA, sample[:_PILOT_ROWS].holding_out(_PILOT_CHECK_ROWS)
    for round_ in range(n_rounds):
        pilot = fit_radial(
            view, shape, rows, _PILOT_NODES, workers, alpha, 3 if round_ else 4
        ).member
        assert pilot.layer.view is not None
        view, alpha = pilot.layer.view, pilot.alpha
        gradients = _gradients(pilot, sample.X_binned[:, :_GRADIENT_ROWS], rng)
        if view.projection is not None:
            gradients = gradients @ view.projection
        if not gradients.any():
            break
        view = _with_metric(view, gradients / np.sqrt(np.square(gradients).mean()))
    return view


def _gradients(member: Member, X_binned: Float32Array, rng: np.random.Generator) -> Floats:
    """At each row, the gradient of a random signed sum of the outputs, in the view's units."""
    radial = member.layer.nodes
    assert isinstance(radial, RadialNodes)
    points = member.layer.inputs(X_binned)
    signs = rng.choice([-1.0, 1.0], (member.coef.shape[1], points.shape[1]))
    pulls = member.coef[1:] @ signs
    pulls *= nodes.hidden(replace(radial, kind=_SLOPES[radial.kind]), points)
    return pulls.T @ radial.centres - (points * pulls.sum(axis=0)).T


def _with_metric(view: FeatureMap, gradients: Floats) -> FeatureMap:
    if len(view.columns) > _MOST_MIXED_COLUMNS:
        # Too many columns to mix: rescale each, and drop the weakest.
        strength = np.sqrt(np.square(gradients).mean(axis=0))
        n_kept = max(_MOST_MIXED_COLUMNS // 2, len(strength) // 8)
        kept = np.sort(np.argsort(-strength, kind="stable")[:n_kept])
        return FeatureMap(
            view.columns[kept], (view.levels * strength[:, None])[kept].astype(np.float32)
        )
    metric = gradients.T @ gradients / len(gradients)
    metric += _DIAGONAL_SHARE * np.diag(np.diagonal(metric))
    strengths, directions = np.linalg.eigh(metric)
    projection = (directions * np.sqrt(np.maximum(strengths, 0))).T
    return replace(view, projection=projection[-_MOST_DIRECTIONS:].copy())
