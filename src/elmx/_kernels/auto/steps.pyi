import numpy as np

from elmx._typing import Floats

def ridge_steps(grams: Floats, gradients: Floats, ridge: Floats) -> Floats: ...
def shrunk_weights(
    pulls: Floats, curvatures: Floats, is_own: np.ndarray, penalty: float
) -> Floats: ...
def likeliest_penalty(
    pulls: Floats,
    curvatures: Floats,
    is_own: np.ndarray,
    penalty: float,
    noise: float,
    n_rounds: int,
) -> float: ...
