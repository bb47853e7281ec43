"""Population searches over the box [−1, 1]ⁿ, for any objective that scores a batch.

A search is a generator function ``search(objective, population, fitness, n_iter, rng)``. It
gets a scored population, and yields the new ``(population, fitness)`` after each iteration.
One that keeps niches adds an integer per candidate as a third item. `minimize` runs a search.
"""

from elmx.search._driver import SearchResult, minimize
from elmx.search._generators import genetic, random_search
from elmx.search._lotus import lea
from elmx.search._multimodal import multimodal
from elmx.search._screening import Screen

__all__ = ["Screen", "SearchResult", "genetic", "lea", "minimize", "multimodal", "random_search"]
