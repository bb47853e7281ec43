"""What the benchmark scripts share."""

import sys
import time

import numpy as np


def best_seconds(function, repeats=5, budget=4.0, clock=time.perf_counter):
    """The least time of up to `repeats` calls, stopping once `budget` seconds are spent."""
    times = []
    while len(times) < repeats and sum(times) < budget:
        start = clock()
        function()
        times.append(clock() - start)
    return min(times)


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(values))))


def print_table(header, rows):
    """As Markdown, ready for the docs."""
    print()
    for cells in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def run_parts(parts, usage, on_request=()):
    """Run the functions named on the command line, or else all of `parts`."""
    named = {part.__name__.replace("_", "-"): part for part in (*parts, *on_request)}
    if not set(sys.argv[1:]) <= set(named):
        sys.exit(usage)
    for part in [named[name] for name in sys.argv[1:]] or parts:
        part()
