"""Traffic flow, the use that the Meta-QEC-ELM paper's conclusion proposes."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.linear_model import LinearRegression

import elmx
from elmx._typing import Floats
from elmx.study._data import Dataset, Split
from elmx.study._protocol import Experiment, Section

_TABLE = "pems_flow"
_WITH_CLOCK = "pems_flow_with_clock"
# An hour of five-minute counts.
_LAGS = 12


class _TimeOrdered(Dataset):
    """Every run trains on the first rows and tests on the last. Only the model's seed changes."""

    def split(self, seed: int) -> Split:
        train, test = slice(int(self.sizes[0])), slice(-int(self.sizes[2]), None)
        return Split(
            self, seed, self.X[train], self.y[train], None, None, self.X[test], self.y[test]
        )


def _read(folder: Path | None) -> pd.DataFrame:
    names = f"{_TABLE}.csv", f"{_TABLE}.csv.gz"
    paths = [] if folder is None else [folder / name for name in names if (folder / name).is_file()]
    if not paths:
        raise FileNotFoundError(
            f"The traffic counts are not on OpenML. Pass --data DIR, a folder with {names[0]}: "
            "the columns time, part (train or test) and target."
        )
    frame = pd.read_csv(paths[0])
    if list(frame) != ["time", "part", "target"] or frame.isna().any(axis=None):
        raise ValueError(f"{paths[0]} must have the columns time, part and target, with no blanks.")
    if frame["part"].value_counts().reindex(["train", "test"], fill_value=0).min() <= _LAGS:
        raise ValueError(f"{paths[0]} needs over {_LAGS} rows in each part, train and test.")
    return frame


def _windows(part: pd.DataFrame, with_clock: bool) -> tuple[Floats, Floats]:
    """Each count as the target, beside the counts before it."""
    windows = sliding_window_view(part["target"].to_numpy(np.float64), _LAGS + 1)
    X, y = windows[:, :-1], windows[:, -1]
    if with_clock:
        times = pd.to_datetime(part["time"].iloc[_LAGS:])
        angles = 2 * np.pi * ((times - times.dt.normalize()) / pd.Timedelta(days=1)).to_numpy()
        X = np.column_stack([X, np.sin(angles), np.cos(angles)])
    return X, y


def load_traffic(name: str, folder: Path | None) -> Dataset:
    frame = _read(folder)
    (X, y), (X_test, y_test) = (
        _windows(frame[frame["part"] == part], with_clock=name == _WITH_CLOCK)
        for part in ("train", "test")
    )
    sizes = len(y), 0, len(y_test)
    return _TimeOrdered(
        name, np.vstack([X, X_test]), np.append(y, y_test), classify=False, sizes=sizes
    )


def _last_count(split: Split) -> dict[str, Any]:
    errors = split.X_test[:, _LAGS - 1] - split.y_test
    return {"The last count": {"rmse": np.sqrt(np.mean(errors**2))}}


def _methods(data: Dataset, quick: bool) -> dict[str, Any]:
    return {
        "Meta-QEC-ELM": elmx.MetaQECELMRegressor(radius=1.0),
        "Meta-QEC-ELM, defaults": elmx.MetaQECELMRegressor(),
        "QEC-ELM, defaults": elmx.QECELMRegressor(),
        "ELM, defaults": elmx.ELMRegressor(),
        "Linear": LinearRegression(),
        "The last count": _last_count,
    }


TRAFFIC = Experiment("traffic", (_TABLE, _WITH_CLOCK), _methods, 10, optional=True)
TRAFFIC_SECTION = Section(
    "Traffic flow",
    "The paper proposes this use, and gives no figures. Each five-minute count of vehicles in a "
    f"freeway lane is predicted from the {_LAGS} before it and, “with clock”, from the time of day "
    "too. RMSE is in vehicles. The split and the published figures are those of the repository "
    "xiaochus/TrafficFlowPrediction.",
    "traffic",
    (1,),
    "Meta-QEC-ELM",
    figure="means",
    source="traffic",
)
