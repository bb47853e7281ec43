from elmx._typing import Floats, Indices

def forward_selection(
    columns: Floats, targets: Floats, least_squares: float
) -> tuple[Indices, Floats, Floats]: ...
