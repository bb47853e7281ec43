"""The experiments of the LEA-EELM paper."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import elmx
from elmx import baselines
from elmx._solvers.spectrum import HiddenOverflowError
from elmx.selection import RULES
from elmx.study._data import Dataset, Split
from elmx.study._future_work import FUTURE_SECTIONS, SEARCHES, searched_variant
from elmx.study._protocol import Experiment, Protocol, Section, auto_elm, reselected
from elmx.study._sources import SOURCES, load_table, sinc

_SIZES = {
    "sinc": (5000, 2500, 2500),
    "abalone": (2177, 1000, 1000),
    "boston": (256, 100, 150),
    "california": (12640, 4000, 4000),
    "vehicle": (446, 100, 300),
    "pima": (576, 96, 96),
    "segment": (1491, 413, 406),
    "satellite": (3216, 1609, 1610),
    "letter": (12001, 3997, 4002),
}
# The paper gives no widths. These make a plain ELM match its tables.
WIDTHS = dict(zip(_SIZES, (20, 25, 50, 20, 50, 20, 100, 100, 200), strict=True))
PAPER_SETTINGS: dict[str, Any] = {"weight_scale": 1.0, "screening": False}
RECOMMENDED: dict[str, Any] = {
    "search": "random",
    "n_iter": 4,
    "weight_scale": "auto",
    "scaling": "robust",
    "alpha": 0.0,
    "selection": "greedy_validation",
    "aggregation": "mean",
}
_DEDUPLICATED = "_deduplicated"
_SMALL_SETS = ("abalone", "vehicle", "pima")
_BARE_ELM = {"alpha": 0.0, "fit_intercept": False, "weight_scale": 1.0, "scaling": "standard"}


def load_data(name: str, folder: Path | None) -> Dataset:
    table = name.removesuffix(_DEDUPLICATED)
    X, y = sinc()[:2] if table == "sinc" else load_table(table, folder)
    sizes: Any = _SIZES[table]
    if table == "abalone":
        X = np.ascontiguousarray(X[:, 1:])
    if table != name:
        kept = np.sort(np.unique(np.column_stack([X, y]), axis=0, return_index=True)[1])
        X, y, sizes = X[kept], y[kept], tuple(size / len(y) for size in sizes)
    classify = table != "sinc" and SOURCES[table].classify
    return Dataset(name, X, y, classify=classify, sizes=sizes, rmse_unit="std")


def _make(family: str, data: Dataset, **settings: Any) -> Any:
    name = family + ("Classifier" if data.classify else "Regressor")
    kind = getattr(elmx, name, None) or getattr(baselines, name)
    return kind(n_hidden=WIDTHS[data.name.removesuffix(_DEDUPLICATED)], **settings)


def _searched(data: Dataset, quick: bool, family: str = "LEAEnsemble", **settings: Any) -> Any:
    model = _make(family, data, **(PAPER_SETTINGS | settings))
    return model.set_params(population_size=20, n_iter=min(model.n_iter, 3)) if quick else model


def _five_rules(split: Split, ensemble: Any) -> dict[str, Any]:
    model = split.fit(ensemble)
    return {"LEA-EELM": model} | {rule: reselected(split, model, selection=rule) for rule in RULES}


def _baselines(data: Dataset, quick: bool) -> dict[str, Any]:
    methods = {"GE-ELM": _searched(data, quick, "GEELM")}
    if data.classify:
        methods |= {
            name: _make(name.replace("-", ""), data) for name in ("EN-ELM", "RAFELM", "NFELM")
        }
    else:
        methods["EE-ELM"] = _searched(data, quick, "EEELM")
    methods["ELM"] = _make("ELM", data, **_BARE_ELM)
    return methods | {name: _make(f"{name}ELM", data) for name in ("Bagging", "AdaBoost")}


def _main(data: Dataset, quick: bool) -> dict[str, Any]:
    return {
        "LEA-EELM": partial(_five_rules, ensemble=_searched(data, quick)),
        **_baselines(data, quick),
        "recommended": _searched(data, quick, **RECOMMENDED),
        "AutoELM": partial(auto_elm, quick=quick),
    }


def _future_work(data: Dataset, quick: bool) -> dict[str, Any]:
    return {
        name: partial(searched_variant, name=name, ensemble=_searched(data, quick, **settings))
        for name, settings in SEARCHES.items()
    }


def _duplicates(data: Dataset, quick: bool) -> dict[str, Any]:
    return {"LEA-EELM": _searched(data, quick), **_baselines(data, quick)}


def _four_sizes(split: Split, ensemble: Any) -> dict[str, Any]:
    model = split.fit(ensemble)
    return {f"M={size}": reselected(split, model, n_members=size) for size in (1, 5, 10, 20)}


def _validation_scores(split: Split, quick: bool) -> dict[str, Any]:
    data = split.data
    # An unselected ensemble is the pipeline with no more candidates than members.
    unsearched = partial(
        _searched, data, quick=False, activation="sigmoid", alpha="probe", n_iter=0
    )
    models = {
        "ELM": split.fit(_make("ELM", data, **_BARE_ELM)),
        "ridge_ELM": split.fit(unsearched(population_size=1, n_members=1)),
        "random_ridge_ensemble": split.fit(unsearched(population_size=10)),
    }
    for suffix, alpha in (("", 0.0), ("+ridge", "probe")):
        model = split.fit(_searched(data, quick, alpha=alpha))
        models |= {rule + suffix: reselected(split, model, selection=rule) for rule in RULES[:3]}
    models["random_search"] = split.fit(_searched(data, quick, search="random"))
    metric = f"validation_{data.metric}"
    return {name: {metric: split.score(model, validation=True)} for name, model in models.items()}


def _both_moves(split: Split, quick: bool) -> dict[str, Any]:
    measured = {}
    for moves in ("subtractive", "additive"):
        history = split.fit(_searched(split.data, quick, moves=moves)).history_
        measured[moves] = {"best_fitness": history["best"][-1]} | {
            f"{kind}_fitness@{t}": value
            for kind in history
            for t, value in enumerate(history[kind])
        }
    return measured


def _may_explode(split: Split, ensemble: Any) -> dict[str, Any]:
    """That the signed Gaussian overflows is a finding, and no failure of the run."""
    try:
        score = split.score(split.fit(ensemble))
    except HiddenOverflowError:
        score = 0.0 if split.data.classify else np.inf
    return {ensemble.activation: {split.data.metric: score}}


def _activations(data: Dataset, quick: bool) -> dict[str, Any]:
    methods = {name: _searched(data, quick, activation=name) for name in ("faf", "gaussian")}
    signed = _searched(data, quick, activation="gaussian_signed")
    return methods | {"gaussian_signed": partial(_may_explode, ensemble=signed)}


def _bare_elm(split: Split, activation: str) -> tuple[Any, np.ndarray]:
    model = split.fit(_make("ELM", split.data, activation=activation, **_BARE_ELM))
    return model, model.hidden_matrix(split.X_train)


def _norm_identity(split: Split) -> dict[str, Any]:
    y, H = split.y_train, _bare_elm(split, "faf")[1]
    T = 1.0 * (y[:, None] == np.unique(y)) if split.data.classify else (y - y.mean()) / y.std()
    fit = H @ elmx.readout.least_squares(H, T)
    gap = abs(np.sum(fit**2) + np.sum((T - fit) ** 2) - np.sum(T**2))
    return {"faf": {"relative_gap": gap / np.sum(T**2)}}


def _conditioning(split: Split) -> dict[str, Any]:
    return {
        name: {"log10_condition": 2 * np.log10(np.linalg.cond(_bare_elm(split, name)[1]))}
        for name in ("faf", "sigmoid", "tanh", "gaussian", "multiquadric")
    }


_RIVALS = (
    "LEA-EELM",
    "GE-ELM",
    "EE-ELM",
    "EN-ELM",
    "RAFELM",
    "NFELM",
    "ELM",
    "Bagging",
    "AdaBoost",
)
_SIX_SETS = ("sinc", "abalone", "boston", "california", "vehicle", "pima")

LEA_EELM = Protocol(
    title="LEA-EELM",
    paper="A",
    citation=(
        "Information-Geometric Selection for Validation-Guided Ensembles of Extreme Learning "
        "Machines: The LEA-EELM Framework"
    ),
    load=load_data,
    experiments=(
        Experiment("main", tuple(_SIZES), _main, 15),
        Experiment(
            "sizes",
            _SMALL_SETS,
            lambda d, q: {"M": partial(_four_sizes, ensemble=_searched(d, q))},
            5,
        ),
        Experiment(
            "ridge", _SMALL_SETS, lambda _, q: {"ridge": partial(_validation_scores, quick=q)}, 5
        ),
        Experiment("moves", _SMALL_SETS, lambda _, q: {"moves": partial(_both_moves, quick=q)}, 15),
        Experiment("activations", _SIX_SETS, _activations, 5),
        Experiment("duplicates", ("segment_deduplicated", "letter_deduplicated"), _duplicates, 5),
        Experiment("identity", _SIX_SETS, lambda *_: {"identity": _norm_identity}, 5),
        Experiment("conditioning", _SIX_SETS, lambda *_: {"conditioning": _conditioning}, 5),
        Experiment("future_work", tuple(_SIZES), _future_work, 15),
    ),
    sections=(
        Section(
            "Selection rules",
            "Table 5. All five rules choose from a run's one search. RMSE is in z-scored units.",
            "main",
            (5,),
            "beta_norm",
            RULES,
            "paired",
        ),
        Section(
            "Baselines and our settings",
            "Tables 8 and 9. NFELM and RAFELM are stand-ins. “recommended” is the ensemble at the "
            f"same width with {', '.join(f'{k}={v!r}' for k, v in RECOMMENDED.items())}. AutoELM "
            "is fitted on the training and validation rows together.",
            "main",
            (8, 9),
            "LEA-EELM",
            (*_RIVALS, "recommended", "AutoELM"),
            "means",
        ),
        Section(
            "Ensemble size",
            "Table 3. M is the number of members.",
            "sizes",
            (3,),
            "M=10",
            figure="sizes",
        ),
        Section(
            "Ridge probe and random search",
            "Table 6. These are scores on the validation rows, which the searches have seen.",
            "ridge",
            (6,),
            "beta_norm",
        ),
        Section(
            "The sign of the moves",
            "The best validation RMSE at the end of the search. The figure shows the best (solid) "
            "and mean (dotted) fitness, averaged over the runs.",
            "moves",
            reference="subtractive",
            figure="convergence",
            metric="best_fitness",
        ),
        Section(
            "Activations",
            "Table 7. “inf” means that the nodes overflow float64.",
            "activations",
            (7,),
            "faf",
            figure="means",
        ),
        Section("Without duplicate rows", "Table 11.", "duplicates", (11,), "LEA-EELM"),
        Section(
            "The f_norm identity",
            "How far ‖Hβ‖² is from ‖T‖² − ‖T − Hβ‖², as a share of ‖T‖². Where they are equal, the "
            "smallest ‖Hβ‖ belongs to the worst training fit.",
            "identity",
        ),
        Section(
            "Conditioning",
            "The base-10 logarithm of the condition number of HᵀH, for a random layer. Values "
            "above 30 mean singular to rounding.",
            "conditioning",
        ),
        *FUTURE_SECTIONS,
    ),
)
