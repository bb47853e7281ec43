"""Members of every kind: all that the pool's learners fit, and made-up ones for rare forms."""

from dataclasses import replace
from functools import cache
from unittest import mock

import numpy as np
import pandas as pd

from elmx import AutoELMRegressor
from elmx._auto.data.folds import make_folds
from elmx._auto.efforts import EFFORTS
from elmx._auto.fitting.kinds import kinds_to_try
from elmx._auto.fitting.prepare import prepare_fold
from elmx._auto.members.calibrated import CalibratedMember, Voter
from elmx._auto.members.feature_map import FeatureMap
from elmx._auto.members.linear import LinearMember
from elmx._auto.members.radial.layer import Partition, RadialLayer
from elmx._auto.members.radial.member import PointsMember, RadialMember
from elmx._auto.members.ramps.member import RampMember
from elmx._auto.members.ramps.staged import StagedLearner
from elmx._data.partitions import Batch
from elmx._kernels.auto.inputs import RadialNodes, RampNodes
from elmx._utils.parallel import Workers
from tests.auto.tables import categories


def _training_set(rng):
    x, shop = rng.normal(size=(300, 3)), rng.integers(5, size=300)
    X = pd.DataFrame(x, columns=list("abc")).assign(shop=categories(shop))
    y = [np.sin(2 * x[:, 0]) * x[:, 1] + x[:, 2], (shop - 2) * x[:, 0] + shop % 2]
    _, problem = AutoELMRegressor()._read(Batch(X, np.transpose(y), None))
    fold = make_folds(problem.structure, len(X), 3, rng)[0]
    return prepare_fold(replace(problem, y=np.float32(problem.y)), fold, Workers())[1]


@mock.patch("elmx._auto.tuning.BOX_GAIN_TOLS", -1)
def _learned(data, rng):
    effort, workers = EFFORTS["balanced"], Workers()
    effort = replace(effort, stages=replace(effort.stages, width=6, patience=4, most_blocks=4))
    ((first, pilot),) = StagedLearner([data], effort.stages, rng).grow(workers)
    fits = {"pilot": first}
    for kind in kinds_to_try([data], pilot, effort, rng):
        (fits[kind.description],) = kind.learner.fit([pilot], workers)
    return {
        f"{name}: {type(member).__name__}": member
        for name, fit in fits.items()
        for member in fit.members
    }


def _made_up(rng):
    def normal(*shape):
        return rng.normal(size=shape).astype(np.float32)

    view = FeatureMap(np.int32([2, 0, 1]), 0.1 * normal(3, 128).cumsum(axis=1, dtype=np.float32))
    inputs = np.int32([[0, -1], [-1, 2], [3, 1], [-1, -1]])
    ramps = RampNodes(inputs, 0.02 * normal(4, 2), np.full((4, 2), 0.5, np.float32))
    found = {
        "ramps with gaps": RampMember(ramps, rng.normal(size=(5, 2))),
        "linear": LinearMember(view, rng.normal(size=(4, 2))),
        "points": PointsMember(
            view, RadialNodes("laplace", normal(9, 3)), rng.normal(size=(10, 2))
        ),
    }
    for n_outputs in (1, 2):
        narrow = [
            replace(own, coef=own.coef[:, :n_outputs].copy()) for own in list(found.values())[:3]
        ]
        voters = tuple(map(Voter, narrow, [0.5, 0.4, 0.02], [True, True, False]))
        found[f"calibrated, {n_outputs}"] = CalibratedMember(voters, 0.7, 1.2)
    kinds = ["manhattan", "laplace", "matern", "gaussian"]
    for kind, n_outputs, sharpness in zip(kinds, [1, 1, 3, 2], [0, 11, 40, 0], strict=True):
        layer = RadialLayer(
            kind,
            replace(view, projection=rng.normal(size=(2, 3))) if sharpness else view,
            Partition(np.int32([0, 1, 1]), np.float32([0, 0.1, -0.1])),
            np.float32([0.5, 1, 2, 3]),
            normal(4, n_outputs),
            np.int32([0, 7, 7, 8, 20]),
            rng.permutation(20).astype(np.uint32),
            normal(20, n_outputs),
            float(sharpness),
            0.7,
        )
        centres = rng.integers(127 * 512, size=(3, 20)).astype(np.uint16)
        found[f"{kind} in parts"] = RadialMember(np.int32([0, 1, 3]), centres, (layer, layer))
    return found


@cache
def examples():
    """Binned rows, the members that were learned on them, and the made-up ones."""
    rng = np.random.default_rng(0)
    data = _training_set(rng)
    return data.X_binned, _learned(data, rng), _made_up(rng)
