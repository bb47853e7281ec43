"""Fits the whole ensemble to an encoded table."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from elmx._auto.blend import choose_weights
from elmx._auto.candidates import Pool
from elmx._auto.efforts import Effort
from elmx._auto.grid import fit_grid
from elmx._auto.holdout import TrainingSet, merge_copies, shuffled
from elmx._auto.members import Ensemble, Member
from elmx._typing import Float32Array, Floats
from elmx._utils.parallel import Workers

# A lighter row changes nothing, and its weight could vanish in float32.
_LEAST_WEIGHT = 1e-12


@dataclass(frozen=True)
class CandidateRecord:
    """What the summary says of a candidate. Its error is in the task's own measure."""

    description: str
    n_layers: int
    n_nodes: int
    share: float
    error: float


@dataclass(frozen=True)
class Training:
    """The ensemble, with its held-out outputs and their targets, in the targets' own units."""

    ensemble: Ensemble
    records: tuple[CandidateRecord, ...]
    outputs: Floats
    targets: Floats
    weights: Floats
    X_binned: Float32Array
    """All the training rows, shuffled."""


def train(
    X: Floats,
    targets: Floats,
    weights: Floats,
    *,
    classify: bool,
    effort: Effort,
    error: Callable[[Floats, Floats, Floats], float],
    rng: np.random.Generator,
    workers: Workers,
    progress: Callable[[float], None],
) -> Training:
    """To `classify`, the targets are one-hot, or a single column of 0 and 1 for two classes.

    `error` takes outputs, targets and weights, and serves only the records.
    """
    rows, weights = merge_copies(X, targets, weights)
    if len(rows) < len(X):
        X, targets = X.T.take(rows, axis=1).T, targets[rows]
    weights = weights / weights.max()
    weights = np.maximum(weights / weights.mean(), _LEAST_WEIGHT)
    center, scale = _identity(targets) if classify else _standardisation(targets)
    grid, views = fit_grid(X)
    sample = shuffled(TrainingSet(grid.transform(X), (targets - center) / scale, weights), rng)

    binary = classify and targets.shape[1] == 1
    pool = Pool(sample, grid, views, effort, binary, workers)
    candidates = pool.fit(rng, progress)
    held_out = pool.sample.held_out
    shares, blended = choose_weights([candidate.held_out for candidate in candidates], held_out)

    truth = held_out.targets * scale + center
    members: list[Member] = []
    member_shares, records = [], []
    for candidate, share in zip(candidates, shares, strict=True):
        n_layers = len(candidate.members)
        if share:
            members += candidate.members
            member_shares += [share / n_layers] * n_layers
        n_nodes = max(len(member.layer.nodes) for member in candidate.members)
        own_error = error(candidate.held_out * scale + center, truth, held_out.weights)
        records.append(
            CandidateRecord(candidate.description, n_layers, n_nodes, float(share), own_error)
        )
    ensemble = Ensemble(grid, tuple(members), np.array(member_shares), center, scale)
    outputs = blended * scale + center
    return Training(ensemble, tuple(records), outputs, truth, held_out.weights, sample.X_binned)


def _identity(targets: Floats) -> tuple[Floats, Floats]:
    return np.zeros(targets.shape[1]), np.ones(targets.shape[1])


def _standardisation(targets: Floats) -> tuple[Floats, Floats]:
    center = np.median(targets, axis=0)
    # In units of the largest deviation, squares neither overflow nor vanish.
    reach = np.abs(targets - center).max(axis=0)
    reach[reach == 0] = 1
    spread = ((targets - center) / reach).std(axis=0)
    return center, reach * np.where(spread > 0, spread, 1)
