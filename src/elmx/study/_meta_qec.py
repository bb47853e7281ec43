"""The experiments of the Meta-QEC-ELM paper."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import elmx
from elmx import baselines
from elmx.study._data import Dataset
from elmx.study._protocol import Experiment, Protocol, Section, auto_elm
from elmx.study._sources import load_table, sinc
from elmx.study._traffic import TRAFFIC, TRAFFIC_SECTION, load_traffic


class _Setting(NamedTuple):
    n_train: int
    n_test: int
    n_bases: int
    n_hidden: int
    noelm_nodes: int


_TABLES = {
    "auto_price": _Setting(80, 79, 3, 29, 42),
    "breast_cancer_wpbc": _Setting(100, 94, 5, 57, 96),
    "boston": _Setting(250, 256, 2, 25, 39),
    "auto_mpg": _Setting(320, 78, 7, 16, 24),
    "abalone": _Setting(2000, 1177, 6, 33, 56),
    "california": _Setting(8000, 12640, 11, 139, 330),
    "census_house_8l": _Setting(10000, 12784, 9, 69, 194),
}
_SINC_NOISE = {"sinc_noise_2": 2.0, "sinc_noise_0.2": 0.2}
# The paper's settings but for the radius.
_AUTO_RADIUS: dict[str, Any] = {"radius": "auto", "weight_scale": 1.0, "scaling": "minmax"}


def _load(name: str, folder: Path | None) -> Dataset:
    if name in TRAFFIC.datasets:
        return load_traffic(name, folder)
    if name in _SINC_NOISE:
        X, y, clean = sinc(_SINC_NOISE[name])
        return Dataset(name, X, y, classify=False, sizes=(5000, 0, 5000), y_clean=clean)
    sizes = _TABLES[name].n_train, 0, _TABLES[name].n_test
    return Dataset(name, *load_table(name, folder), classify=False, sizes=sizes, rmse_unit="range")


def _sinc_methods(data: Dataset, quick: bool) -> dict[str, Any]:
    return {
        "ELM": elmx.ELMRegressor(
            n_hidden=20, alpha=0.0, fit_intercept=False, weight_scale=1.0, scaling="minmax"
        ),
        "QEC-ELM": elmx.QECELMRegressor(n_hidden=20, radius=1.0),
        "Meta-QEC-ELM": elmx.MetaQECELMRegressor(n_bases=16, n_hidden=14, radius=1.0),
        "QEC-ELM, auto radius": elmx.QECELMRegressor(n_hidden=20, **_AUTO_RADIUS),
        "Meta-QEC-ELM, auto radius": elmx.MetaQECELMRegressor(
            n_bases=16, n_hidden=14, **_AUTO_RADIUS
        ),
        "AutoELM": partial(auto_elm, quick=quick),
    }


def _table_methods(data: Dataset, quick: bool) -> dict[str, Any]:
    setting = _TABLES[data.name]
    stack: dict[str, Any] = {"n_bases": setting.n_bases, "n_hidden": setting.n_hidden}
    return {
        "Meta-QEC-ELM": elmx.MetaQECELMRegressor(**stack, radius=1.0),
        "NOELM": baselines.NOELMRegressor(n_hidden=setting.noelm_nodes),
        "Ensemble": baselines.EnsembleELMRegressor(
            n_members=setting.n_bases, n_hidden=setting.n_hidden
        ),
        "Meta-ELM": baselines.MetaELMRegressor(**stack),
        "Improved Meta-ELM": baselines.ImprovedMetaELMRegressor(**stack),
        "Meta-LSTM": baselines.MetaLSTMRegressor(**stack, max_iter=5 if quick else 100),
        "Meta-QEC-ELM, auto radius": elmx.MetaQECELMRegressor(**stack, **_AUTO_RADIUS),
        "AutoELM": partial(auto_elm, quick=quick),
    }


META_QEC = Protocol(
    title="Meta-QEC-ELM",
    paper="B",
    citation="A Novel Meta-ELM with Orthogonal Constraints for Regression Problems",
    load=_load,
    experiments=(
        Experiment("sinc", tuple(_SINC_NOISE), _sinc_methods, 30),
        Experiment("tables", tuple(_TABLES), _table_methods, 30),
        TRAFFIC,
    ),
    sections=(
        Section(
            "Sinc",
            "Table 1. RMSE against the clean function. The paper states uniform noise of ±2; we "
            "run that and ±0.2, and show its figures beside both. The curves are the first run's.",
            "sinc",
            (1,),
            "Meta-QEC-ELM",
            figure="curves",
        ),
        Section(
            "Seven tables",
            "Table 4. RMSE with the training targets scaled to [0, 1]. Improved Meta-ELM and "
            "Meta-LSTM are stand-ins of our own, since the paper does not define them.",
            "tables",
            (4,),
            "Meta-QEC-ELM",
            figure="means",
        ),
        TRAFFIC_SECTION,
    ),
    published_names=dict.fromkeys(_SINC_NOISE, "sinc"),
)
