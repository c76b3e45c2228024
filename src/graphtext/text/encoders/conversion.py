"""A torch network as an ONNX graph, in float32 or int8."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper

from .runtime import COLUMNS, ROWS, SCALE, Graph

OPSET = 20
PREFIX = "network."  # a traced module keeps its weights in the attribute of this name
FEWEST_ROWS = 4096  # of a table that is worth keeping in int8, as the vocabulary's is
CONSTANTS = {
    "int8/last": np.array([-1]),
    "int8/least": np.array(1e-12, np.float32),
    "int8/step": np.array(1 / 127, np.float32),
    "int8/zero": np.array(128, np.uint8),
}


class ConversionError(Exception):
    """A network cannot be traced, or its graph does not compute what it does."""


@contextmanager
def converting() -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # the errors of torch and ONNX Runtime have no common class
        raise ConversionError(str(error).strip().partition("\n")[0][:200]) from error


def trace(module: torch.nn.Module, example: dict[str, torch.Tensor]) -> bytes:
    """Return an ONNX model whose weights are inputs, so that it serves any weights of that shape.

    Each axis of each input may have any size.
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
            keep_initializers_as_inputs=True,  # or weights that happen to be equal become one
            do_constant_folding=False,
            dynamo=False,  # which needs no compiler, and is many times faster
        )
    return traced.getvalue()


def bind(
    traced: bytes, weights: dict[str, np.ndarray], int8: bool = False
) -> tuple[Graph, dict[str, np.ndarray]]:
    """Return what a `Session` takes: a graph whose weights are constants, and all the weights."""
    model = onnx.load_from_string(traced)
    graph, weights = model.graph, dict(weights)
    inputs = [given for given in graph.input if not given.name.startswith(PREFIX)]
    _replace(graph.input, inputs)
    for node in graph.node:
        node.input[:] = [name.removeprefix(PREFIX) for name in node.input]
    if int8:
        _replace(graph.node, _Quantiser(graph, weights).nodes)
        graph.initializer.extend(numpy_helper.from_array(v, k) for k, v in CONSTANTS.items())
        model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    used = sorted({name for node in graph.node for name in node.input} & weights.keys())
    for name in used:
        kind = helper.np_dtype_to_tensor_dtype(weights[name].dtype)
        tensor = graph.initializer.add(name=name, dims=weights[name].shape, data_type=kind)
        tensor.data_location = onnx.TensorProto.EXTERNAL
        tensor.external_data.add(key="location", value="given")
    return Graph(model.SerializeToString(), tuple(used)), weights


def _replace(field: Any, values: list[Any]) -> None:
    kept = [type(value).FromString(value.SerializeToString()) for value in values]
    del field[:]
    field.extend(kept)


class _Quantiser:
    """The nodes of a graph with its linear layers and large tables in int8. It edits `weights`.

    Each token is scaled by its own largest value, and whole numbers are summed exactly, so a text's
    result does not depend on its batch. ONNX Runtime's own quantiser has one scale for the batch.
    """

    def __init__(self, graph: onnx.GraphProto, weights: dict[str, np.ndarray]) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self._weights, self._made = weights, set[str]()
        uses = {name for node in graph.node for name in node.input}
        matrices = {name for name, value in weights.items() if value.ndim == 2}
        transposed = {
            node.output[0]: node.input[0]
            for node in graph.node
            if node.op_type == "Transpose" and node.input[0] in matrices
        }
        tables = {name for name in matrices if len(weights[name]) >= FEWEST_ROWS}
        for node in graph.node:
            axis = next((a.i for a in node.attribute if a.name == "axis"), 0)
            if node.op_type == "MatMul" and node.input[1] in transposed:
                self._linear(node.input[0], transposed[node.input[1]], node.output[0])
            elif node.op_type == "Gather" and node.input[0] in tables and axis == 0:
                self._lookup(node.input[0], node.input[1], node.output[0])
            else:
                self.nodes.append(node)
        read = {name for node in self.nodes for name in node.input}
        unread = transposed.keys() - read
        self.nodes = [node for node in self.nodes if node.output[0] not in unread]
        for name in matrices & uses - {name for n in self.nodes for name in n.input}:
            del weights[name]

    def _linear(self, x: str, weight: str, output: str) -> None:
        whole, scale = self._rounded(weight)
        self._weights |= {weight + COLUMNS: whole.T.copy(), weight + SCALE: scale[:, 0].copy()}
        high = self._add("ReduceMax", [x, "int8/last"], f"{x}/high")
        low = self._add("ReduceMin", [x, "int8/last"], f"{x}/low")
        low = self._add("Neg", [low], f"{x}/depth")
        size = self._add("Max", [high, low, "int8/least"], f"{x}/size")
        unit = self._add("Div", [x, size], f"{x}/unit")
        rounded = self._add("QuantizeLinear", [unit, "int8/step", "int8/zero"], f"{x}/rounded")
        factors = [rounded, weight + COLUMNS, "int8/step", weight + SCALE, "int8/zero"]
        y = self._add("MatMulIntegerToFloat", factors, f"{output}/product", domain="com.microsoft")
        self._add("Mul", [y, size], output)

    def _lookup(self, table: str, ids: str, output: str) -> None:
        self._weights[table + ROWS], self._weights[table + SCALE] = self._rounded(table)
        rows = self._add("Gather", [table + ROWS, ids], f"{output}/whole")
        rows = self._add("Cast", [rows], f"{output}/rows", to=onnx.TensorProto.FLOAT)
        scale = self._add("Gather", [table + SCALE, ids], f"{output}/scale")
        self._add("Mul", [rows, scale], output)

    def _rounded(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        weight = self._weights[name]
        scale = (work := np.abs(weight)).max(1, keepdims=True, initial=1e-12) / 127
        return np.rint(np.divide(weight, scale, out=work), out=work).astype(np.int8), scale

    def _add(self, operator: str, inputs: list[str], output: str, **attributes: Any) -> str:
        """Layers that read the same features share the nodes that round them."""
        if output not in self._made:
            self._made.add(output)
            self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output
