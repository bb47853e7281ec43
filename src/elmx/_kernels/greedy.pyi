from elmx._typing import Floats, Indices

class PartialEnsemble: ...

class Averaging(PartialEnsemble):
    def __init__(self, products: Floats) -> None: ...

class Voting(PartialEnsemble):
    def __init__(self, labels: Indices, truth: Indices, weights: Floats) -> None: ...

def grow(
    ensemble: PartialEnsemble,
    n_members: int,
    contrasts: Floats | None = ...,
    normalise_contrast: bool = ...,
    replace: bool = ...,
) -> Indices: ...
