"""Sentence embeddings in torch: a frozen encoder's outputs, pooled and scaled to unit length."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..core.batching import length_batches, padded
from ..core.devices import FastLinear, seeded
from ..text.encoders.pretrained import build_encoder
from ..text.encoders.runtime import in_float32
from ..text.encoders.sentence_settings import MEAN, Pooling
from ..text.encoders.subwords import Sequences
from .layers import add_layers, finish

BATCH_TOKENS = 2048


def restore_encoder(config: str, weights: dict[str, np.ndarray], device: torch.device) -> Any:
    """Rebuild a saved encoder in float32, even if its weights are stored in int8."""
    with seeded(0, device):
        encoder = build_encoder(config)
        add_layers(encoder)
    state = {name: torch.from_numpy(value) for name, value in in_float32(weights).items()}
    encoder.load_state_dict(state)
    return encoder.to(device)


@torch.no_grad()
def embed(encoder: Any, subwords: Sequences, pooling: Pooling = MEAN) -> np.ndarray:
    """Return the documents' embeddings, [documents, width], each of unit length."""
    device, lengths = next(encoder.eval().parameters()).device, np.diff(subwords.offsets)
    batches, parts = list(length_batches(lengths, BATCH_TOKENS)), []
    with FastLinear():
        for batch in batches:
            ids = padded(subwords.ids, subwords.offsets[batch], lengths[batch]).to(device)
            mask = torch.from_numpy(np.arange(ids.shape[1]) < lengths[batch, None]).to(device)
            tokens = encoder(input_ids=ids, attention_mask=mask.long()).last_hidden_state
            mask &= mask.cumsum(1) > (mask.sum(1, keepdim=True) - 1).clamp(max=pooling.skipped)
            pooled = torch.cat([pool(tokens.float(), mask, mode) for mode in pooling.modes], 1)
            parts.append(finish(encoder, pooled).cpu().numpy())
    return np.concatenate(parts)[np.argsort(np.concatenate(batches))]


def pool(tokens: Tensor, mask: Tensor, mode: str) -> Tensor:
    """Pool the tokens that `mask` selects: [documents, length, width] -> [documents, width].

    `mode` is one of sentence-transformers' pooling modes.
    """
    if mode == "max":
        return tokens.masked_fill(~mask[..., None], -torch.inf).amax(1)
    positions = mask * torch.arange(1, mask.shape[1] + 1, device=mask.device)
    weights = {
        "cls": mask & (mask.cumsum(1) == 1),
        "lasttoken": positions == positions.amax(1, keepdim=True),
        "weightedmean": positions,
    }.get(mode, mask)
    total = weights.sum(1, keepdim=True).clamp(min=1)
    divisor = total.sqrt() if mode == "mean_sqrt_len_tokens" else total
    return (tokens * weights[..., None]).sum(1) / divisor
