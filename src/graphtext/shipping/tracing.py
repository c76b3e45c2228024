"""Making ONNX graphs for models that were saved without one: ConTextING, and older blends."""

from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from ..blend.converted import convert
from ..blend.predict import BlendClassifier
from ..blend.sentences import restore_encoder
from ..classifier.model import Classifier
from ..contexting.graph import document_graphs, inputs_of
from ..contexting.predict import ContextualClassifier
from ..core.devices import CPU
from ..core.errors import GraphtextError
from ..text.encoders.conversion import ConversionError, bind, trace
from ..text.encoders.runtime import Graph


def with_onnx_graph(model: BlendClassifier) -> BlendClassifier:
    """Return the blend with an ONNX graph of its encoder."""
    network = restore_encoder(model.encoder.config, model.encoder.encoder, CPU)
    try:
        return replace(model, graph=convert(network, model.pooling, model.reader.longest)[0])
    except ConversionError as error:
        raise _conversion_failed(model, error) from error


def trace_contexting(model: ContextualClassifier) -> Graph:
    """Trace the trained torch network, so that its equations need no second implementation."""
    from ..contexting.inference import restore

    network = restore(model.weights, len(model.labels), model.settings, CPU, model.task)
    subwords = model.reader.read(["one two three four five six seven"])
    inputs = inputs_of(subwords, document_graphs(subwords, model.window), 0)
    example = {name: torch.tensor(value) for name, value in inputs.items()}
    try:
        with _OnnxOperators():
            traced = trace(_Scorer(network, model.eta, list(example)), example)
    except ConversionError as error:
        raise _conversion_failed(model, error) from error
    return bind(traced, model.weights.state)[0]


class _Scorer(torch.nn.Module):
    """Computes one document's scores from positional tensors, which are called `names`."""

    def __init__(self, network: Any, eta: float, names: list[str]) -> None:
        super().__init__()
        self.network, self.eta, self.names = network, eta, names

    def forward(self, *arrays: Tensor) -> Tensor:
        from ..contexting.model import mix

        batch = SimpleNamespace(**dict(zip(self.names, arrays, strict=True)), x=None, num_graphs=1)
        batch.batch, batch.num_nodes = torch.zeros_like(batch.node_id), batch.node_id.size(0)
        return mix(self.network(batch), self.eta, self.network.task)


class _OnnxOperators(TorchFunctionMode):
    """Replaces two operations that ONNX lacks: `logaddexp`, and scatter with `include_self=False`.

    PyTorch Geometric has its own ONNX fallback for the scatter, but it clips a maximum at 0.
    """

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is Tensor.logaddexp:
            return torch.stack(torch.broadcast_tensors(*args)).logsumexp(0)
        if func is Tensor.scatter_reduce_:
            out, *scattered = args
            return out.scatter(*scattered).scatter_reduce(*scattered, kwargs["reduce"])
        return func(*args, **(kwargs or {}))


def _conversion_failed(model: Classifier, error: ConversionError) -> GraphtextError:
    return GraphtextError(
        f"The {model.title} over {model.about['encoder']} cannot be converted to ONNX ({error}). "
        "Use `graphtext serve`, or train with another --encoder."
    )
