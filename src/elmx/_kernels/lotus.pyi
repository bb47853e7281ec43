from elmx._typing import Floats, Indices

def propose(
    positions: Floats,
    best: int,
    worst: int,
    coefficients: dict[str, float],
    flight_of: Indices,
    flights: Floats,
    pit_pulls: Floats | None,
    steps_out: Floats,
    velocities_out: Floats,
) -> Floats: ...
