"""A member that calibrates a blend of other members' probabilities."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit

from elmx._auto.members.base import Member
from elmx._typing import Float32Array, Floats, Indices

# Keeps the logarithm of a probability finite.
PROBABILITY_FLOOR = 1e-3


@dataclass(frozen=True)
class Voter:
    """Its outputs are the member's scores or, if it `is_logistic`, their logistic function."""

    member: Member
    share: float
    is_logistic: bool


@dataclass(frozen=True)
class CalibratedMember(Member):
    """The voters' outputs, times their shares, add up to an estimate p of each probability.

    A class's score is ``linear · p + logarithmic · log p``. With one output, p is that of the
    second class, and the score is the second's less the first's. Only saved models hold one.
    """

    voters: tuple[Voter, ...]
    linear: float
    logarithmic: float

    def __len__(self) -> int:
        return sum(len(voter.member) for voter in self.voters)

    @property
    def n_outputs(self) -> int:
        one_row = np.zeros((self.features_read().max(initial=0) + 1, 1), np.float32)
        return len(self.voters[0].member.scores(one_row))

    def _class_scores(self, proba: Floats) -> Floats:
        logarithms = np.log(np.maximum(proba, 0) + PROBABILITY_FLOOR)
        return self.linear * proba + self.logarithmic * logarithms

    def scores(self, X_binned: Float32Array) -> Floats:
        proba = np.zeros(())
        for voter in self.voters:
            outputs = voter.member.scores(X_binned)
            proba = proba + voter.share * (expit(outputs) if voter.is_logistic else outputs)
        if len(proba) == 1:
            return self._class_scores(proba) - self._class_scores(1 - proba)
        return self._class_scores(proba)

    def features_read(self) -> Indices:
        return np.concatenate([voter.member.features_read() for voter in self.voters])

    def scaled(self, weight: float) -> Self:
        return replace(self, linear=weight * self.linear, logarithmic=weight * self.logarithmic)

    def training_data(self) -> dict[str, int]:
        held = [voter.member.training_data() for voter in self.voters]
        return {kind: max(own.get(kind, 0) for own in held) for each in held for kind in each}
