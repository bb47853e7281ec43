"""What each `effort` tries, and at what size."""

from __future__ import annotations

import math
from dataclasses import dataclass

from elmx._auto.radial import KernelSpec


@dataclass(frozen=True)
class Effort:
    """The sizes that trade time for accuracy."""

    # (rows, folds): a table below that many rows gets that many folds. Larger ones get one.
    folds_below: tuple[tuple[int, int], ...]
    # Ramp layers over all the folds, if the first proves useful.
    n_growths: int
    ramp_factor: float
    growth_rounds: int
    growth_rows: int
    # Every radial candidate is fitted with `trial_nodes`, and the best `n_enlarged` again with
    # more: `radial_factor` times the root of the row count, within `radial_limits`.
    trial_nodes: int
    n_enlarged: int
    radial_factor: float
    radial_limits: tuple[int, int]
    n_alphas: int
    metric_rounds: int
    # The radial candidates on each view of the table.
    learned: tuple[KernelSpec, ...]
    stretched: tuple[KernelSpec, ...]
    plain: tuple[KernelSpec, ...]
    whitened: tuple[KernelSpec, ...]

    def n_folds(self, n_rows: int) -> int:
        return next((count for limit, count in self.folds_below if n_rows < limit), 1)

    def n_ramps(self, n_rows: int) -> int:
        return int(self.ramp_factor * min(6 * math.sqrt(n_rows) + min(n_rows, 100), 1200))

    def n_radial(self, n_rows: int) -> int:
        fewest, most = self.radial_limits
        return int(min(max(self.radial_factor * math.sqrt(n_rows), fewest), most))


EFFORTS = {
    "fast": Effort(
        folds_below=((1000, 3),),
        n_growths=1,
        ramp_factor=0.7,
        growth_rounds=10,
        growth_rows=50_000,
        trial_nodes=400,
        n_enlarged=1,
        radial_factor=14,
        radial_limits=(1000, 1800),
        n_alphas=1,
        metric_rounds=1,
        learned=(KernelSpec("matern", 0.5),),
        stretched=(KernelSpec("manhattan", 1.0),),
        plain=(KernelSpec("matern", 0.25),),
        whitened=(),
    ),
    "balanced": Effort(
        folds_below=((1500, 4), (4000, 3)),
        n_growths=2,
        ramp_factor=1.0,
        growth_rounds=16,
        growth_rows=100_000,
        trial_nodes=500,
        n_enlarged=1,
        radial_factor=22,
        radial_limits=(2500, 3000),
        n_alphas=2,
        metric_rounds=3,
        learned=(KernelSpec("laplace", 1.5), KernelSpec("matern", 0.5)),
        stretched=(KernelSpec("manhattan", 1.0), KernelSpec("matern", 0.5)),
        plain=(KernelSpec("matern", 0.25),),
        whitened=(KernelSpec("matern", 1.0),),
    ),
    "best": Effort(
        folds_below=((1500, 10), (2500, 5), (6000, 3)),
        n_growths=6,
        ramp_factor=1.3,
        growth_rounds=20,
        growth_rows=200_000,
        trial_nodes=1000,
        n_enlarged=3,
        radial_factor=35,
        radial_limits=(3500, 4500),
        n_alphas=2,
        metric_rounds=4,
        learned=(KernelSpec("laplace", 1.5), KernelSpec("matern", 0.5)),
        stretched=(KernelSpec("manhattan", 1.0), KernelSpec("matern", 0.5)),
        plain=(
            KernelSpec("matern", 0.25),
            KernelSpec("gaussian", 0.35),
            KernelSpec("laplace", 1.0),
        ),
        whitened=(KernelSpec("matern", 1.0),),
    ),
}
