"""How one raw column becomes numbers. Each code is learned once, and holds only plain data."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from elmx._typing import Floats
from elmx.preprocessing._raw_table import Cells

# A category with fewer rows than this says too little to deserve an output of its own.
_MIN_CATEGORY_ROWS = 3
_MIN_CATEGORY_SHARE = 0.002
_IDENTIFIER_MIN_ROWS = 20
_IDENTIFIER_DISTINCT_SHARE = 0.95
# A category's mean target is pulled towards the overall mean as if by at least, and at most,
# this many rows.
_PRIOR_ROWS = (0.1, 100.0)
_CYCLE_DAYS = {"year": 365.2425, "week": 7.0, "day": 1.0}


@dataclass(frozen=True)
class NumericEncoder:
    """The number itself. A blank gets the median, and a flag if training had blanks."""

    kind: str
    median: float
    flags_blanks: bool
    blank_words: tuple[str, ...] = ()

    def suffixes(self) -> list[str]:
        return ["", "_blank"] if self.flags_blanks else [""]

    def encode(self, cells: Cells) -> list[Floats]:
        return _filled(cells.numbers(self.blank_words), self.median, self.flags_blanks)


@dataclass(frozen=True)
class DateEncoder:
    """Days since 1970, and the position in each cycle that the training dates go round."""

    kind: str
    median: float
    flags_blanks: bool
    cycles: tuple[str, ...]

    def suffixes(self) -> list[str]:
        waves = [f"_{cycle}_{wave}" for cycle in self.cycles for wave in ("sin", "cos")]
        return (["", "_blank"] if self.flags_blanks else [""]) + waves

    def encode(self, cells: Cells) -> list[Floats]:
        outputs = _filled(cells.days(), self.median, self.flags_blanks)
        for cycle in self.cycles:
            angle = 2 * np.pi * (outputs[0] / _CYCLE_DAYS[cycle] % 1)
            # Rounded, so that all Mondays get the very same value.
            outputs += [np.sin(angle).round(6), np.cos(angle).round(6)]
        return outputs


@dataclass(frozen=True)
class CategoricalEncoder:
    """A flag for each common category and, where there are many, their shares and mean targets.

    ``statistics`` has a row for each of ``labels``, and a last one for any other category.
    """

    kind: str
    flagged: tuple[str, ...]
    labels: tuple[str, ...]
    statistics: Floats

    def suffixes(self) -> list[str]:
        flags = [f"={label}" if label else "_blank" for label in self.flagged]
        width = self.statistics.shape[1]
        return flags + [f"_target{index - 1}" if index else "_share" for index in range(width)]

    def encode(self, cells: Cells) -> list[Floats]:
        labels, codes = cells.labels()
        flag = _positions(labels, self.flagged)[codes]
        flags = [(flag == index).astype(np.float64) for index in range(len(self.flagged))]
        return flags + list(self.statistics[_positions(labels, self.labels)[codes]].T)


@dataclass(frozen=True)
class DroppedColumn:
    """No output: the column is an identifier, or was blank throughout."""

    kind: str

    def suffixes(self) -> list[str]:
        return []

    def encode(self, cells: Cells) -> list[Floats]:
        return []


ColumnEncoder = NumericEncoder | DateEncoder | CategoricalEncoder | DroppedColumn


def fit_column_encoder(
    cells: Cells, kind: str, weight: Floats, target: Floats | None, max_categories: int
) -> ColumnEncoder:
    """Learn the code of a column of the given kind from its rows of positive weight."""
    if kind == "categorical":
        return _learn_categories(cells, weight, target, max_categories)
    words = cells.stray_words() if kind == "numeric" else ()
    values = (cells.days() if kind == "date" else cells.numbers(words))[weight > 0]
    filled = values[~np.isnan(values)]
    if not len(filled):
        return DroppedColumn("empty")
    median, has_blanks = float(np.median(filled)), len(filled) < len(values)
    if kind != "date":
        return NumericEncoder(kind, median, has_blanks, words)
    cycles = tuple(
        cycle
        for cycle, days in _CYCLE_DAYS.items()
        if np.ptp(filled) > days and np.ptp(filled % days) > 1e-6
    )
    return DateEncoder(kind, median, has_blanks, cycles)


def training_statistics(
    cells: Cells, weight: Floats, target: Floats | None, fold: NDArray[np.intp]
) -> Floats:
    """The category statistics of each training row, from other rows only, as a new row gets."""
    labels, codes = cells.labels()
    used = weight > 0
    shares = (np.bincount(codes[used], minlength=len(labels))[codes] - used) / used.sum()
    if target is None:
        return shares[:, None]
    means = np.empty_like(target)
    category_means = _CategoryMeans(codes, len(labels), weight, target)
    for index in np.unique(fold):
        inside = fold == index
        means[inside] = category_means(weight * ~inside)[codes[inside]]
    return np.column_stack([shares, means])


def _learn_categories(
    cells: Cells, weight: Floats, target: Floats | None, max_categories: int
) -> ColumnEncoder:
    labels, codes = cells.labels()
    counts = np.bincount(codes[weight > 0], minlength=len(labels))
    filled = counts[[label != "" for label in labels]]
    if not filled.any():
        return DroppedColumn("empty")
    if filled.sum() >= _IDENTIFIER_MIN_ROWS and (
        (filled == 1).sum() >= _IDENTIFIER_DISTINCT_SHARE * filled.sum()
    ):
        return DroppedColumn("identifier")

    by_count = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    if len(by_count) <= max_categories:
        return CategoricalEncoder("categorical", _pick(labels, by_count), (), np.empty((1, 0)))
    common = by_count[:max_categories]
    common = common[counts[common] >= max(_MIN_CATEGORY_ROWS, _MIN_CATEGORY_SHARE * counts.sum())]
    statistics = np.append(counts, 0)[:, None] / counts.sum()
    if target is not None:
        means = _CategoryMeans(codes, len(labels) + 1, weight, target)(weight)
        statistics = np.hstack([statistics, means])
    seen = np.append(np.flatnonzero(counts), -1)
    return CategoricalEncoder(
        "categorical", _pick(labels, common), _pick(labels, by_count), statistics[seen]
    )


class _CategoryMeans:
    """Mean targets by category, pulled towards the overall mean as far as their noise warrants."""

    def __init__(
        self, codes: NDArray[np.intp], n_labels: int, weight: Floats, target: Floats
    ) -> None:
        self.codes, self.n_labels = codes, n_labels
        self.overall = np.average(target, axis=0, weights=weight)
        self.deviations = target - self.overall
        # An analysis of variance gives the ratio of noise to the spread between categories.
        totals, sums = self._sums(weight)
        seen, n_rows = totals[:, 0] > 0, np.count_nonzero(weight)
        explained = (sums[seen] ** 2 / totals[seen]).sum(axis=0)
        noise = (weight @ self.deviations**2 - explained) / max(n_rows - seen.sum(), 1)
        between = (explained - (seen.sum() - 1) * noise) / n_rows
        ratio = np.divide(noise, between, out=np.full_like(noise, np.inf), where=between > 0)
        self.prior_rows = ratio.clip(*_PRIOR_ROWS)

    def _sums(self, weight: Floats) -> tuple[Floats, Floats]:
        columns = [weight, *(self.deviations.T * weight)]
        sums = np.array([np.bincount(self.codes, c, self.n_labels) for c in columns], np.float64).T
        return sums[:, :1], sums[:, 1:]

    def __call__(self, weight: Floats) -> Floats:
        totals, sums = self._sums(weight)
        return self.overall + sums / (totals + self.prior_rows)


def _pick(labels: list[str], indices: NDArray[np.intp]) -> tuple[str, ...]:
    return tuple(labels[index] for index in np.sort(indices))


def _positions(labels: list[str], known: tuple[str, ...]) -> NDArray[np.intp]:
    position = {label: index for index, label in enumerate(known)}
    return np.array([position.get(label, -1) for label in labels], dtype=np.intp)


def _filled(values: Floats, median: float, flags_blanks: bool) -> list[Floats]:
    blank = np.isnan(values)
    filled = np.where(blank, median, values)
    return [filled, blank.astype(np.float64)] if flags_blanks else [filled]
