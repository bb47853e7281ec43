"""The losses that AutoELM minimises, and their registry.

The estimators, the file and the command line all take their losses from `LOSSES`.
"""

from elmx._auto.losses.base import Loss
from elmx._auto.losses.classification import BinaryLogLoss, MultinomialLogLoss
from elmx._auto.losses.regression import (
    AbsoluteError,
    Gamma,
    Huber,
    Pinball,
    Poisson,
    SquaredError,
    Tweedie,
)

__all__ = ["LOSSES", "REGRESSION_LOSSES", "Loss", "class_loss"]

# The keys are the values of the regressor's `loss`, and the names in a file.
REGRESSION_LOSSES: dict[str, type[Loss]] = {
    "squared_error": SquaredError,
    "absolute_error": AbsoluteError,
    "huber": Huber,
    "quantile": Pinball,
    "poisson": Poisson,
    "gamma": Gamma,
    "tweedie": Tweedie,
}
LOSSES: dict[str, type[Loss]] = {
    **REGRESSION_LOSSES,
    "binary": BinaryLogLoss,
    "multinomial": MultinomialLogLoss,
}


def class_loss(n_classes: int) -> Loss:
    return BinaryLogLoss() if n_classes == 2 else MultinomialLogLoss()
