"""Joins a model's stages, from its inputs to its outputs."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from elmx._auto.model import TableModel
from elmx._export import auto, networks
from elmx._export.graph import Graph, Value
from elmx._export.inputs import OUTPUT_NAMES, PREDICTION, PROBABILITIES, ROWS, numeric_inputs
from elmx._export.table_encoder import encoded_matrix
from elmx._kernels.inputs import Layers, Scaling
from elmx._layers.network import Network, SoftCutoff
from elmx._layers.rvfl import RVFLNetwork
from elmx.preprocessing._column_encoders import EncodedColumns

# By exact type, so that a subclass which computes something else is never taken for its base.
CONVERTERS: dict[type, Callable[[Any, Value], Value]] = {
    Scaling: networks.scaled,
    Layers: networks.hidden_matrix,
    Network: networks.network_outputs,
    RVFLNetwork: networks.rvfl_outputs,
    SoftCutoff: networks.probabilities,
}
# Stages that read raw columns. One of these comes first, and declares the graph's inputs.
READERS: dict[type, Callable[[Any, Graph], Value]] = {
    EncodedColumns: encoded_matrix,
    TableModel: auto.table_outputs,
}


def _steps(model: Any) -> Iterator[Any]:
    if isinstance(model, Pipeline):
        for _, step in model.steps:
            if step not in (None, "passthrough"):
                yield from _steps(step)
    else:
        yield model


def _stages(step: Any, is_first: bool) -> list[Any]:
    stages = None
    if hasattr(step, "__elmx_export__") and not isinstance(step, type):
        check_is_fitted(step)
        stages = step.__elmx_export__()
    if stages is None or any(type(stage) not in CONVERTERS | READERS for stage in stages):
        raise TypeError(
            f"Cannot export a {type(step).__name__} to ONNX. AutoELM can be exported, and so can "
            "the ELM, RVFL, LEA and QEC estimators, alone or after elmx's own transformers."
        )
    if type(stages[0]) in READERS and not is_first:
        raise TypeError(f"To be exported, a {type(step).__name__} must be a pipeline's first step.")
    return stages


def _labels(classes: NDArray[Any]) -> NDArray[Any]:
    if classes.dtype.kind in "mM":
        raise ValueError(
            "ONNX has no type for classes that are dates or durations. Fit with them as text."
        )
    return classes if classes.dtype.kind in "biuf" else np.array(list(map(str, classes)), object)


def convert_model(model: Any) -> onnx.ModelProto:
    steps = list(_steps(model))
    stages = [stage for i, step in enumerate(steps) for stage in _stages(step, i == 0)]
    if not (steps and hasattr(steps[-1], "predict")):
        raise TypeError(f"Cannot export a {type(model).__name__} that does not predict.")
    first, last = steps[0], steps[-1]
    graph = Graph(reserved=[*OUTPUT_NAMES, *getattr(first, "feature_names_in_", ())])
    if reader := READERS.get(type(stages[0])):
        value = reader(stages.pop(0), graph)
    else:
        value = numeric_inputs(graph, first)
    for stage in stages:
        value = CONVERTERS[type(stage)](stage, value)

    metadata = {"estimator": type(last).__name__}
    if is_classifier(last):
        labels = _labels(last.classes_)
        if (threshold := getattr(last, "threshold_", None)) is None:
            numbers = value.argmax(1)
        else:
            numbers = (value.take(1, axis=1) > threshold).astype(np.int64)
            metadata["threshold"] = json.dumps(threshold)
        graph.output(PREDICTION, graph.constant(labels).take(numbers), [ROWS])
        graph.output(PROBABILITIES, value, [ROWS, len(labels)])
        metadata["classes"] = json.dumps(labels.tolist())
    else:
        shape = last.__elmx_row_shape__()
        graph.output(PREDICTION, value if shape else value.take(0, axis=1), [ROWS, *shape])
    return graph.model(metadata)
