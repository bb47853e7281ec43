"""What AutoELM's `summary` says of a fit."""

from __future__ import annotations

import numpy as np

from elmx._auto.fitting.finish import held_out_error
from elmx._auto.fitting.train import Training
from elmx._auto.model import AutoModel
from elmx._typing import Floats
from elmx._utils.text import number, printable, quoted
from elmx.estimators.auto.inputs import TrainingTable

_MAIN_COLUMNS = 5
_HINT_ROWS = 5000
_HINT_COLUMNS = 40
_FEWEST_SUBJECTS = 20
_NOTED_REPEATS = 0.1
_NOTED_RARITY = 0.05
_FEWEST_SINGLE_ROWS = 30


def _subject_column(table: TrainingTable, importances: Floats) -> int | None:
    """A column of many values that recur, and that other columns or the predictions follow."""
    some = table.columns[:_HINT_ROWS]
    values = np.vstack([some.codes[:_HINT_COLUMNS], some.numbers[:_HINT_COLUMNS]])
    sources = np.append(table.sources.codes[:_HINT_COLUMNS], table.sources.numbers[:_HINT_COLUMNS])
    n_codes, best, found = len(some.codes[:_HINT_COLUMNS]), 0.0, None
    ordered = np.sort(values)
    n_distinct = (ordered[:, 1:] > ordered[:, :-1]).sum(axis=1) + 1
    is_varied = (values == np.roll(values, len(some) // 2, axis=1)).mean(axis=1) < 0.6
    is_code = (values[:, :100] % 1 == 0).all(axis=1) & ~np.isin(
        sources, table.sources.numbers[table.roles.dates]
    )
    for j in np.flatnonzero(
        is_code & (n_distinct >= _FEWEST_SUBJECTS) & (n_distinct < 0.7 * len(some))
    ):
        order = np.argsort(values[j])
        pairs = np.flatnonzero(ordered[j, 1:] == ordered[j, :-1])[:: len(some) // 400 + 1]
        agree = (values[:, order[pairs]] == values[:, order[pairs + 1]]).mean(axis=1) > 0.97
        n_traits = np.count_nonzero(agree & is_varied & (np.arange(len(values)) != j))
        evidence = (
            n_traits / 2 + (j < n_codes and n_distinct[j] >= 50) * importances[sources[j]] / 0.1
        )
        if evidence >= 1 and evidence > best:
            best, found = evidence, int(sources[j])
    return found


def _repeat_notes(training: Training) -> list[str]:
    """Repeats that were left as they are help only if new rows repeat them too."""
    problem = training.problem
    if (kinds := problem.structure.kinds) is None:
        return []
    is_single = np.bincount(kinds)[kinds[training.rows]] == 1
    share = 1 - is_single.mean()
    if share < _NOTED_REPEATS:
        return []
    note = (
        f"Note: {share:.0%} of the rows have an exact copy, and the estimate assumes that new rows "
        "will too. If they will not, pass groups= with one value for each set of copies."
    )
    if np.count_nonzero(is_single) >= _FEWEST_SINGLE_ROWS:
        error = held_out_error(training, training.scores, is_single)
        note += f" On the rows without a copy, the error is {number(error)}."
    return [note]


def _rarity_notes(training: Training, names: list[str]) -> list[str]:
    problem, lines = training.problem, []
    for column, counts in zip(problem.sources.codes, training.category_counts, strict=True):
        share = counts[counts < problem.fewest_rows].sum() / len(problem.weights)
        if share >= _NOTED_RARITY and column not in problem.sources.words:
            lines.append(
                f"Note: {share:.0%} of the rows have a category of {quoted(names[column])} with "
                f"fewer than {problem.fewest_rows} rows. To learn those, lower min_samples_node."
            )
    return lines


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
    lines += _rarity_notes(training, names)
    if training.problem.structure.n_validation:
        return tuple(lines)
    if table.time is None and "date" in kinds:
        name = quoted(names[kinds.index("date")])
        lines.append(
            f"Note: {name} holds dates. To predict later rows, pass time={name}. "
            "This estimate is for rows of the same period."
        )
    lines += _repeat_notes(training)
    subject = None if table.groups is not None else _subject_column(table, importances)
    # Sentences that recur name no subject.
    if subject is not None and subject not in table.sources.words:
        name = quoted(names[subject])
        lines.append(
            f"Note: the values of {name} recur. To predict for new ones, "
            f"pass groups={name}, or this estimate may be too low."
        )
    return tuple(lines)


def summary_text(title: str, model: AutoModel, names: list[str], kinds: list[str]) -> str:
    lines = [f"{title}: estimated {model.loss.error_name} {number(model.estimated_error)}", ""]
    lines.append("The networks that were tried. The model blends them in these shares:")
    lines.append(f"{'share':>5}  {'error':>9}  {'nodes':>11}  member")
    for record in sorted(model.records, key=lambda record: (-record.share, record.error)):
        nodes, error = str(record.n_nodes), number(record.error)
        if record.n_layers > 1:
            nodes = f"{record.n_layers} x {nodes}"
        lines.append(f"{record.share:5.0%}  {error:>9}  {nodes:>11}  {record.description}")
    main = np.argsort(-model.importances, kind="stable")[:_MAIN_COLUMNS]
    shares = (f"{names[j]} {model.importances[j]:.0%}" for j in main)
    lines += ["", f"Main columns: {', '.join(shares)}"]
    unused = [
        f"{names[j]} ({kind})"
        for j, kind in enumerate(kinds)
        if kind in ("identifier", "empty") and j not in model.sources.words
    ]
    if unused:
        lines.append(f"Unused columns: {', '.join(unused)}")
    return "\n".join(map(printable, [*lines, *model.notes]))
