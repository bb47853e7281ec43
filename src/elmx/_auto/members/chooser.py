"""Picks a penalty or a size on the held-out rows, without spoiling them for the estimate."""

from __future__ import annotations

from collections.abc import Callable
from typing import Generic, TypeVar

import numpy as np

from elmx._auto import tuning
from elmx._auto.data.targets import Targets
from elmx._auto.losses import Loss
from elmx._auto.members.learner import Fit
from elmx._typing import Indices

Option = TypeVar("Option")


def at_own_level(loss: Loss, y: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The scores of a window of time, with each half moved by one Newton step on a constant.

    The window's change of level is no evidence for a size or a link, but would outweigh the rest.
    """
    gradients, hessians = loss.derivatives(y, scores, weights)
    moved, middle = scores.copy(), len(weights) // 2
    for half in slice(middle), slice(middle, None):
        steps = gradients[:, half].sum(axis=1) / (hessians[:, half].sum(axis=1) + 1e-30)
        if not loss.link.is_identity:
            steps = steps.clip(-1, 1)
        moved[:, half] -= steps[:, None]
    return moved


def judged_scores(targets: Targets, fit: Fit) -> np.ndarray:
    """The fit's held-out scores, at their own level if they are a window of time."""
    if not targets.fold.is_by_time:
        return fit.held_out
    rows = targets.fold.held_out
    return at_own_level(targets.loss, targets.y[:, rows], fit.held_out, targets.weights[rows])


class Chooser(Generic[Option]):
    """Keeps the option with the least loss on the held-out rows, or on `rows`.

    The winner's loss would be too low. So in `held_out`, an option is chosen on one half of the
    rows and scored on the other. In time, one that `has_levels` is judged at the window's own.
    """

    best: Option

    def __init__(
        self, targets: Targets, rows: slice | Indices | None = None, has_levels: bool = True
    ) -> None:
        if rows is None:
            rows = targets.fold.held_out
        self._loss, self._y, self._weights = targets.loss, targets.y[:, rows], targets.weights[rows]
        self._ignores_level = (
            has_levels and targets.fold.is_by_time and not targets.loss.is_for_classes
        )
        middle = len(self._weights) // 2
        self._halves = slice(middle), slice(middle, None)
        self._least = [np.inf, np.inf]
        self.held_out = np.empty_like(self._y)
        # For each option in turn.
        self.losses: list[float] = []
        self.capped_losses: list[float] = []

    def offer(self, option: Option, scores: np.ndarray, margin: float = 0) -> bool:
        """Whether this is the best so far, by more than the share `margin`."""
        judged = scores
        if self._ignores_level:
            judged = at_own_level(self._loss, self._y, scores, self._weights)
        values = self._loss.value(self._y, judged) * self._weights
        sums = [float(values[half].sum(dtype=np.float64)) for half in self._halves]
        is_first = not self.losses
        for half, other_half in enumerate(self._halves[::-1]):
            if is_first or sums[half] < self._least[half]:
                self._least[half] = sums[half]
                self.held_out[:, other_half] = scores[:, other_half]
        total, before = sum(sums), min(self.losses, default=np.inf)
        if is_first or total < before:
            self.best = option
        self.losses.append(total)
        self.capped_losses.append(self._loss.capped_total(values))
        return total < before - margin * self.capped_losses[-1]

    def line_search(
        self,
        attempt: Callable[[float], tuple[Option, np.ndarray]],
        start: float,
        factor: float,
        most_steps: int,
    ) -> float:
        """Go downhill by this factor from `start`, already offered, and return the best value."""
        best = start
        for step in range(most_steps):
            if self.offer(*attempt(best * factor), margin=tuning.SEARCH_MARGIN):
                best *= factor
            elif step == 0:
                factor = 1 / factor
            else:
                break
        return best
