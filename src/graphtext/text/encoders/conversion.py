"""Converts a torch network to an ONNX graph, in float32 or quantised to int8."""

import io
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper

from .runtime import COLUMNS, ROWS, SCALE, Graph

OPSET = 20
PREFIX = "network."  # a module to be traced must keep its weights in the attribute `network`
MIN_QUANTISED_ROWS = 4096  # smaller embedding tables, such as the positions', stay in float32
CONSTANTS = {
    "int8/last_axis": np.array([-1]),
    "int8/epsilon": np.array(1e-12, np.float32),
    "int8/step": np.array(1 / 127, np.float32),
    "int8/zero": np.array(128, np.uint8),
}


class ConversionError(Exception):
    """A network cannot be traced, or its ONNX graph gives other results than torch."""


@contextmanager
def converting() -> Iterator[None]:
    """Turn any error inside the block into a ConversionError."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # the errors of torch and ONNX Runtime have no common class
        raise ConversionError(str(error).strip().partition("\n")[0][:200]) from error


def trace(module: torch.nn.Module, example: dict[str, torch.Tensor]) -> bytes:
    """Trace `module` to an ONNX model in which every axis of every input is dynamic.

    The weights are inputs too, so one trace serves any weights of the same shapes.
    """
    axes = {name: list(range(value.dim())) for name, value in example.items()}
    with converting(), warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            module.eval(),
            tuple(example.values()),
            traced := io.BytesIO(),
            input_names=list(example),
            dynamic_axes=axes,
            opset_version=OPSET,
            export_params=False,
            keep_initializers_as_inputs=True,  # otherwise equal weights would be merged
            do_constant_folding=False,
            dynamo=False,  # the TorchScript exporter needs no compiler, and is many times faster
        )
    return traced.getvalue()


def bind(
    traced: bytes, weights: dict[str, np.ndarray], int8: bool = False
) -> tuple[Graph, dict[str, np.ndarray]]:
    """Turn a traced model's weight inputs into constants, and return the arguments of `Session`.

    The graph only names its weights. Their values are returned beside it.
    """
    model = onnx.load_from_string(traced)
    graph, weights = model.graph, dict(weights)
    inputs = [value for value in graph.input if not value.name.startswith(PREFIX)]
    _replace(graph.input, inputs)
    for node in graph.node:
        node.input[:] = [name.removeprefix(PREFIX) for name in node.input]
    if int8:
        _replace(graph.node, _Quantiser(graph, weights).nodes)
        graph.initializer.extend(numpy_helper.from_array(v, k) for k, v in CONSTANTS.items())
        model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    used = sorted(_input_names(graph.node) & weights.keys())
    for name in used:
        data_type = helper.np_dtype_to_tensor_dtype(weights[name].dtype)
        tensor = graph.initializer.add(name=name, dims=weights[name].shape, data_type=data_type)
        tensor.data_location = onnx.TensorProto.EXTERNAL
        tensor.external_data.add(key="location", value="given")
    return Graph(model.SerializeToString(), tuple(used)), weights


def _input_names(nodes: Iterable[onnx.NodeProto]) -> set[str]:
    return {name for node in nodes for name in node.input}


def _replace(field: Any, values: list[Any]) -> None:
    """Replace the content of a repeated protobuf field. `values` may be its own elements."""
    copies = [type(value).FromString(value.SerializeToString()) for value in values]
    del field[:]
    field.extend(copies)


class _Quantiser:
    """Rewrites a graph's linear layers and large embedding tables to use int8.

    The new nodes are in `nodes`, and `weights` is edited in place.

    Each token's activations have their own scale, and integer sums are exact, so a text's result
    does not depend on its batch. ONNX Runtime's own quantiser uses one scale for the whole batch.
    """

    def __init__(self, graph: onnx.GraphProto, weights: dict[str, np.ndarray]) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self._weights, self._outputs = weights, set[str]()
        matrices = {name for name, value in weights.items() if value.ndim == 2}
        transposed = {
            node.output[0]: node.input[0]
            for node in graph.node
            if node.op_type == "Transpose" and node.input[0] in matrices
        }
        tables = {name for name in matrices if len(weights[name]) >= MIN_QUANTISED_ROWS}
        for node in graph.node:
            axis = next((a.i for a in node.attribute if a.name == "axis"), 0)
            if node.op_type == "MatMul" and node.input[1] in transposed:
                self._linear(node.input[0], transposed[node.input[1]], node.output[0])
            elif node.op_type == "Gather" and node.input[0] in tables and axis == 0:
                self._lookup(node.input[0], node.input[1], node.output[0])
            else:
                self.nodes.append(node)

        # Drop the transposes and the float32 matrices that no node reads any more.
        unused = transposed.keys() - _input_names(self.nodes)
        self.nodes = [node for node in self.nodes if node.output[0] not in unused]
        for name in (matrices & _input_names(graph.node)) - _input_names(self.nodes):
            del weights[name]

    def _linear(self, x: str, weight: str, output: str) -> None:
        """Scale each token of `x` to [-1, 1], multiply in int8, and scale the result back."""
        values, scale = self._quantise(weight)
        self._weights |= {weight + COLUMNS: values.T.copy(), weight + SCALE: scale[:, 0].copy()}
        maximum = self._add("ReduceMax", [x, "int8/last_axis"], f"{x}/max")
        minimum = self._add("ReduceMin", [x, "int8/last_axis"], f"{x}/min")
        negated = self._add("Neg", [minimum], f"{x}/negated_min")
        max_abs = self._add("Max", [maximum, negated, "int8/epsilon"], f"{x}/max_abs")
        scaled = self._add("Div", [x, max_abs], f"{x}/scaled")
        rounded = self._add("QuantizeLinear", [scaled, "int8/step", "int8/zero"], f"{x}/rounded")
        factors = [rounded, weight + COLUMNS, "int8/step", weight + SCALE, "int8/zero"]
        y = self._add("MatMulIntegerToFloat", factors, f"{output}/product", domain="com.microsoft")
        self._add("Mul", [y, max_abs], output)

    def _lookup(self, table: str, ids: str, output: str) -> None:
        self._weights[table + ROWS], self._weights[table + SCALE] = self._quantise(table)
        rows = self._add("Gather", [table + ROWS, ids], f"{output}/int8")
        rows = self._add("Cast", [rows], f"{output}/rows", to=onnx.TensorProto.FLOAT)
        scale = self._add("Gather", [table + SCALE, ids], f"{output}/scale")
        self._add("Mul", [rows, scale], output)

    def _quantise(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """Return a weight matrix in int8, and each row's scale."""
        weight = self._weights[name]
        buffer = np.abs(weight)  # reused, since an embedding table can be hundreds of megabytes
        scale = buffer.max(1, keepdims=True, initial=1e-12) / 127
        np.divide(weight, scale, out=buffer)
        return np.rint(buffer, out=buffer).astype(np.int8), scale

    def _add(self, operator: str, inputs: list[str], output: str, **attributes: Any) -> str:
        """Add a node unless it exists, so that layers with one input share its quantisation."""
        if output not in self._outputs:
            self._outputs.add(output)
            self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output
