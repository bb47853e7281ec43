from elmx._kernels.inputs import Floats, Indices

class Ensemble: ...

class Averaging(Ensemble):
    def __init__(self, products: Floats) -> None: ...

class Voting(Ensemble):
    def __init__(self, labels: Indices, truth: Indices, weights: Floats) -> None: ...

def grow(
    ensemble: Ensemble,
    n_members: int,
    contrasts: Floats | None = ...,
    normalise_contrast: bool = ...,
    replace: bool = ...,
) -> Indices: ...
