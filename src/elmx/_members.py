"""From a searched population to the members of an ensemble."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from elmx._data.row_source import RowSource, scaled_targets
from elmx._kernels.inputs import Layers, Rows
from elmx._layers.fitness import Scorer
from elmx._layers.network import add_outputs
from elmx._solvers.spectrum import HiddenOverflowError
from elmx._typing import Floats, Indices
from elmx.selection import NORM_RULES, Rule, select

# The greedy rules hold the shortlist's outputs. Past this many values they judge on a sample.
_OUTPUT_VALUES = 1 << 22
_FEWEST_ROWS = 5000


@dataclass(frozen=True)
class Members:
    indices: Indices
    coef: Floats
    alphas: Floats
    fitness: Floats


def _held_out_outputs(
    scorer: Scorer, validation: RowSource | None, layers: Layers, coef: Floats, rows: Rows
) -> Floats:
    train, outputs = scorer.train, np.zeros((len(layers), len(rows), coef.shape[2]))

    def leave_one_out(group: slice) -> None:
        for i, path in scorer.loo_paths(layers[group]).items():
            outputs[group][i] = path.predictions(rows, layers[group][i : i + 1])

    if validation is None:
        train.workers.run(leave_one_out, train.layer_groups(layers))
    else:
        add_outputs(rows.inputs_only(), layers, coef, outputs, train.workers)
    return outputs


def shortlist(fitness: Floats, niches: Indices | None, size: int) -> Indices:
    """The fittest or, with `niches`, the fittest of each niche in turn.

    They come in population order, so that a rule's last tie-break is the population index.
    """
    order = np.argsort(fitness, kind="stable")
    if niches is not None:
        by_niche = np.argsort(niches[order], kind="stable")
        labels, turns = niches[order][by_niche], np.empty(len(order), np.intp)
        turns[by_niche] = np.arange(len(order)) - np.searchsorted(labels, labels)
        order = order[np.lexsort([turns, np.isinf(fitness[order])])]
    return np.sort(order[:size])


def choose_members(
    scorer: Scorer,
    validation: RowSource | None,
    population: Layers,
    indices: Indices,
    rule: Rule,
    n_members: int,
    vote: bool,
) -> Members:
    """Refit the candidates at `indices` in float64, and apply the rule to them.

    Without `validation`, the rule sees leave-one-out predictions of the training rows.
    """
    coef, alphas, fitness = scorer.fit(population[indices])
    usable = np.isfinite(fitness)
    if usable.sum() < n_members and scorer.validation is not None:
        raise HiddenOverflowError
    if usable.sum() < n_members:
        raise ValueError(
            f"Only {usable.sum()} candidates have a finite fitness, and n_members is {n_members}. "
            "Leave-one-out needs more rows than nodes, or a positive alpha."
        )
    indices, coef, alphas, fitness = indices[usable], coef[usable], alphas[usable], fitness[usable]
    layers, train = population[indices], scorer.train

    coef_norms, fit_norms = np.linalg.norm(coef, axis=(1, 2)), None
    if rule == "f_norm":
        fit_norms = train.with_rows(targets=None).squared_errors(layers, coef) ** 0.5
    if rule in NORM_RULES:
        chosen = select(rule, None, None, n_members, coef_norms=coef_norms, fit_norms=fit_norms)
    else:
        size = max(_FEWEST_ROWS, _OUTPUT_VALUES // (len(layers) * coef.shape[2]))
        rows = (validation or train).sample(size)
        chosen = select(
            rule,
            _held_out_outputs(scorer, validation, layers, coef, rows),
            rows.pick(rows.targets) if vote and rows.n_classes > 1 else scaled_targets(rows),
            n_members,
            coef_norms=coef_norms,
            sample_weight=None if rows.weights is None else rows.pick(rows.weights),
        )
    return Members(indices[chosen], coef[chosen], alphas[chosen], fitness[chosen])
