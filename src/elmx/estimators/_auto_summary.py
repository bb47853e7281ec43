"""What AutoELM's `summary` says of a fit."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from elmx._auto.training import Training
from elmx._typing import Floats
from elmx._utils.text import printable, quoted
from elmx.estimators._auto_table import TrainingTable

_MAIN_COLUMNS = 5
_HINT_ROWS = 5000
_HINT_COLUMNS = 40
_FEWEST_SUBJECTS = 20


@dataclass(frozen=True)
class CandidateRecord:
    """`share` is the candidate's weight in the blend, and `error` its own on the held-out rows."""

    description: str
    n_layers: int
    n_nodes: int
    share: float
    error: float


def candidate_records(
    training: Training, error: Callable[[np.ndarray], float]
) -> tuple[CandidateRecord, ...]:
    """`error` takes the held-out rows' scores."""
    pool = training.pool
    shares = dict(zip(pool.kept, pool.weights / (pool.weights.sum() or 1), strict=True))
    return tuple(
        CandidateRecord(
            candidate.description,
            len(candidate.fits),
            max(len(fit.members[-1]) for fit in candidate.fits),
            float(shares.get(index, 0)),
            error(pool.rows.baseline + candidate.move),
        )
        for index, candidate in enumerate(pool.candidates)
    )


def _subject_column(table: TrainingTable, importances: Floats) -> int | None:
    """A column of many values that recur, and that other columns or the predictions follow."""
    some = table.columns[:_HINT_ROWS]
    lines = np.vstack([some.codes[:_HINT_COLUMNS], some.numbers[:_HINT_COLUMNS]])
    sources = np.append(table.sources.codes[:_HINT_COLUMNS], table.sources.numbers[:_HINT_COLUMNS])
    n_codes, best, found = len(some.codes[:_HINT_COLUMNS]), 0.0, None
    ordered = np.sort(lines)
    n_distinct = (ordered[:, 1:] > ordered[:, :-1]).sum(axis=1) + 1
    is_varied = (lines == np.roll(lines, len(some) // 2, axis=1)).mean(axis=1) < 0.6
    is_code = (lines[:, :100] % 1 == 0).all(axis=1) & ~np.isin(
        sources, table.sources.numbers[table.roles.dates]
    )
    for j in np.flatnonzero(
        is_code & (n_distinct >= _FEWEST_SUBJECTS) & (n_distinct < 0.7 * len(some))
    ):
        order = np.argsort(lines[j])
        pairs = np.flatnonzero(ordered[j, 1:] == ordered[j, :-1])[:: len(some) // 400 + 1]
        agree = (lines[:, order[pairs]] == lines[:, order[pairs + 1]]).mean(axis=1) > 0.97
        n_traits = np.count_nonzero(agree & is_varied & (np.arange(len(lines)) != j))
        evidence = (
            n_traits / 2 + (j < n_codes and n_distinct[j] >= 50) * importances[sources[j]] / 0.1
        )
        if evidence >= 1 and evidence > best:
            best, found = evidence, int(sources[j])
    return found


def notes(
    training: Training,
    table: TrainingTable,
    names: list[str],
    kinds: list[str],
    importances: Floats,
) -> tuple[str, ...]:
    """The lines under the table of members."""
    lines = [f"Held out: {training.held_out_as}"]
    if len(table.sources.words):
        lines.append(f"Read as words: {', '.join(names[j] for j in table.sources.words)}")
    if training.problem.structure.n_validation:
        return tuple(lines)
    if table.time is None and "date" in kinds:
        name = quoted(names[kinds.index("date")])
        lines.append(
            f"Note: {name} holds dates. To predict later rows, pass time={name}, "
            "or this estimate may flatter."
        )
    if table.groups is None and (subject := _subject_column(table, importances)) is not None:
        name = quoted(names[subject])
        lines.append(
            f"Note: the values of {name} recur. To predict for new ones, "
            f"pass groups={name}, or this estimate may flatter."
        )
    return tuple(lines)


def summary_text(
    title: str,
    records: tuple[CandidateRecord, ...],
    names: list[str],
    importances: Floats,
    unused: list[str],
    more: tuple[str, ...],
) -> str:
    lines = [title, "", f"{'share':>5}  {'error':>9}  {'nodes':>11}  member"]
    for record in sorted(records, key=lambda record: (-record.share, record.error)):
        nodes = f"{record.n_layers} x " * (record.n_layers > 1) + str(record.n_nodes)
        lines.append(f"{record.share:5.0%}  {record.error:9.4g}  {nodes:>11}  {record.description}")
    main = np.argsort(-importances, kind="stable")[:_MAIN_COLUMNS]
    lines += ["", "Main columns: " + ", ".join(f"{names[j]} {importances[j]:.0%}" for j in main)]
    lines += [f"Unused columns: {', '.join(unused)}"] * bool(unused)
    return "\n".join(map(printable, [*lines, *more]))
