"""A blend's encoder and pooling, traced into an ONNX graph."""

import io
import warnings
from pathlib import Path
from typing import Any

import onnx
import torch
from torch import Tensor

from graphtext.classifier.blended import BlendClassifier
from graphtext.core.errors import GraphtextError
from graphtext.core.files import write_json
from graphtext.models.blend.sentences import pool, restore_encoder
from graphtext.shipping.onnx_blend import GRAPH, WEIGHTS
from graphtext.text.encoders.sentence_settings import Pooling


class _Embedder(torch.nn.Module):
    """Token ids, [documents, length] with no padding, to unit rows."""

    def __init__(self, encoder: Any, pooling: Pooling) -> None:
        super().__init__()
        self.encoder, self.pooling = encoder, pooling

    def forward(self, ids: Tensor) -> Tensor:
        real = torch.ones_like(ids)
        tokens = self.encoder(input_ids=ids, attention_mask=real).last_hidden_state
        modes, skipped = self.pooling.modes, self.pooling.skipped
        counted = real.cumsum(1) > skipped
        # `pool` finds the first token by adding up booleans, which ONNX cannot.
        pooled = [tokens[:, skipped] if m == "cls" else pool(tokens, counted, m) for m in modes]
        return torch.nn.functional.normalize(torch.cat(pooled, 1))


def write_graph(model: BlendClassifier, folder: Path) -> None:
    """Write what `OnnxBlend` reads. The weights stay in the saved model's own file."""
    weights = model.encoder.encoder
    encoder = restore_encoder(model.encoder.config, weights, torch.device("cpu"))
    example = torch.from_numpy(model.reader.read(["one two three"]).ids).long().repeat(2, 1)
    try:
        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(
                _Embedder(encoder, model.pooling).eval(),
                (example,),
                traced := io.BytesIO(),
                input_names=["ids"],
                dynamic_axes={"ids": {0: "documents", 1: "length"}},
                do_constant_folding=False,  # it would rename and transpose the weights
                dynamo=False,  # which needs no compiler, and is many times faster
            )
    except RuntimeError as error:
        cause = str(error).strip().partition("\n")[0]
        raise GraphtextError(
            f"The encoder {model.about['encoder']} cannot be converted to ONNX ({cause}). Use "
            "`graphtext serve`, or train with another --encoder."
        ) from error
    graph, names = onnx.load_from_string(traced.getvalue()), []
    for tensor in graph.graph.initializer:
        if (name := tensor.name.removeprefix("encoder.")) in weights:
            names.append(name)
            onnx.external_data_helper.set_external_data(tensor, "model.safetensors")
            tensor.ClearField("raw_data")
    (folder / GRAPH).write_bytes(graph.SerializeToString())
    write_json(folder / WEIGHTS, names)
