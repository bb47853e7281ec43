"""What each `effort` tries, and at what size."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Stages:
    """How staged ramps grow.

    A block has `width` nodes, from `n_rounds` of proposals on up to `n_rows` rows. It takes the
    share `rate` of its Newton step. Growth stops once the held-out loss has fallen by less than
    the share `tol` per block, over at least `patience` blocks.

    `caution` scales the ridge penalty, and the margin by which a sharp step must beat a ramp. A
    block is proposed on at most the share `row_share` of the rows.
    """

    rate: float
    width: int
    n_rounds: int
    n_rows: int
    patience: int
    tol: float
    most_blocks: int
    caution: float = 1.0
    row_share: float = 0.5

    def sharpened(self) -> Stages:
        """For small nodes with steep sides, which fit what a few rows show, as trees do."""
        return replace(self, rate=0.7 * self.rate, caution=0.12, row_share=0.8)

    def softened(self) -> Stages:
        """For many broad nodes, little searched and much shrunk, which suit a noisy target."""
        return replace(self, width=50, n_rounds=2, caution=5.0, row_share=0.2)


@dataclass(frozen=True)
class RandomRamps:
    """The nodes take the `depths` in turn. A ramp spans up to the share `width` of its ranks."""

    n_nodes: int
    depths: tuple[int, ...]
    width: float


@dataclass(frozen=True)
class KernelSpec:
    """A kind of radial node, and its width as a multiple of the typical distance between rows.

    `power` says how unequally the stretched metric treats the columns.
    """

    kind: str
    width: float
    power: float = 1.0

    def for_pools(self) -> KernelSpec:
        """With fewer nodes, a kernel for detail must be narrower, and a smooth one wider."""
        if self.kind == "manhattan":
            return replace(self, width=0.4 * self.width)
        # Any wider would need weights so large that float32's rounding shows.
        return replace(self, width=min(1.5 * self.width, 0.6))


@dataclass(frozen=True)
class PartSizes:
    """Parts have about `first` rows in a learner's first fit, and later as many as `work` allows.

    That is in multiply-adds per layer, but a part never needs more than `most` rows.
    """

    first: int
    most: int
    work: float

    def for_pools(self) -> PartSizes:
        """With fewer nodes than rows, a larger part takes the same time."""
        return PartSizes(2 * self.first, int(1.4 * self.most), 2 * self.work)

    def depth(self, n_rows: int, is_first: bool) -> int:
        """How many times the table is halved."""
        # A Cholesky factor takes a sixth of the cube of a part's rows.
        affordable = math.sqrt(6 * self.work / n_rows)
        size = min(max(affordable, self.first), self.most)
        if is_first and n_rows > 3 * self.first:
            size = self.first
        # Halving gives parts of 0.7 to 1.4 times the size.
        return max(0, math.ceil(math.log2(n_rows / (1.4 * size))))


@dataclass(frozen=True)
class Effort:
    """The sizes that trade time for accuracy."""

    # (rows, folds): a table below that many rows gets that many folds.
    folds_below: tuple[tuple[float, int], ...]
    stages: Stages
    # A kind of member is fitted again while it lowers the blend's loss by this share, or has done
    # so within its last `patience` fits, up to its count below.
    tol: float
    patience: int
    n_staged: int
    n_sharp: int
    n_soft: int
    n_random: dict[str, int]
    most_meshes: int
    # This bounds the file.
    most_box_weights: int
    n_joint: int
    # In rows times outputs.
    most_joint: int
    n_radial: dict[str, int]
    part_sizes: PartSizes

    def n_folds(self, n_rows: int) -> int:
        return next(count for limit, count in self.folds_below if n_rows < limit)

    @property
    def fewest_folds(self) -> int:
        """Those of a long table."""
        return self.folds_below[-1][1]


# For each metric, the kernels that its fits take in turn.
KERNELS = {
    "stretched": (
        KernelSpec("manhattan", 0.6, 1.0),
        KernelSpec("manhattan", 0.6, 0.5),
        KernelSpec("manhattan", 0.4, 1.4),
        KernelSpec("matern", 0.4, 0.8),
    ),
    "learned": (KernelSpec("matern", 0.4), KernelSpec("laplace", 1.5)),
    "whitened": (KernelSpec("matern", 1.0),),
}
RANDOM_RAMPS = {
    "smooth": RandomRamps(256, (1, 2), 1.2),
    "deep": RandomRamps(800, (2, 3, 4, 5, 6, 6), 0.15),
}
# The quick fits that compare links.
TRIAL_STAGES = Stages(
    rate=0.5, width=16, n_rounds=2, n_rows=2000, patience=4, tol=2e-3, most_blocks=24
)
# The few small blocks that model the size of the residuals, for the intervals.
SCALE_STAGES = Stages(
    rate=0.5, width=6, n_rounds=1, n_rows=2000, patience=3, tol=1e-3, most_blocks=20
)
EFFORTS = {
    "fast": Effort(
        folds_below=((1000, 3), (math.inf, 1)),
        stages=Stages(
            rate=0.4, width=23, n_rounds=3, n_rows=5000, patience=5, tol=5e-4, most_blocks=70
        ),
        tol=6e-3,
        patience=1,
        n_staged=1,
        n_sharp=0,
        n_soft=0,
        n_random={"smooth": 1},
        most_meshes=48,
        most_box_weights=1 << 18,
        n_joint=1,
        most_joint=4000,
        n_radial={"stretched": 2, "learned": 1},
        part_sizes=PartSizes(first=320, most=1000, work=1e9),
    ),
    "balanced": Effort(
        folds_below=((1500, 4), (10_000, 3), (math.inf, 2)),
        stages=Stages(
            rate=0.3, width=35, n_rounds=4, n_rows=10_000, patience=4, tol=3e-4, most_blocks=200
        ),
        tol=3e-3,
        patience=1,
        n_staged=1,
        n_sharp=1,
        n_soft=0,
        n_random={"smooth": 1},
        most_meshes=512,
        most_box_weights=1 << 18,
        n_joint=1,
        most_joint=6000,
        n_radial={"stretched": 8, "learned": 4, "whitened": 2},
        part_sizes=PartSizes(first=320, most=2500, work=2.5e9),
    ),
    "best": Effort(
        folds_below=((10_000, 4), (math.inf, 3)),
        stages=Stages(
            rate=0.2, width=35, n_rounds=4, n_rows=16_000, patience=12, tol=5e-5, most_blocks=500
        ),
        tol=1e-3,
        patience=2,
        n_staged=3,
        n_sharp=3,
        n_soft=3,
        n_random={"smooth": 2, "deep": 3},
        most_meshes=2048,
        most_box_weights=1 << 21,
        n_joint=2,
        most_joint=30_000,
        n_radial={"stretched": 10, "learned": 6, "whitened": 2},
        part_sizes=PartSizes(first=500, most=3500, work=1.5e10),
    ),
}
