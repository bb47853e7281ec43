"""Population searches over the box [−1, 1]ⁿ, for any objective that scores a batch.

A search is a generator function ``search(objective, population, fitness, n_iter, rng)``. It
gets a scored population, and yields the new ``(population, fitness)`` after each iteration.
`minimize` runs one.
"""

from elmx.search._driver import SearchResult, minimize
from elmx.search._generators import genetic, random_search
from elmx.search._lotus import lea

__all__ = ["SearchResult", "genetic", "lea", "minimize", "random_search"]
