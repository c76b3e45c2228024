"""Sentence embeddings: the mean of a frozen encoder's outputs, scaled to unit length."""

from typing import Any

import numpy as np
import torch

from graphtext.core.batching import length_batches, padded
from graphtext.core.devices import FastLinear, resolve_device, seeded
from graphtext.text.encoders.pretrained import build_encoder
from graphtext.text.encoders.subwords import Subwords

BATCH_TOKENS = 2048


def restore_encoder(
    config: str, weights: dict[str, np.ndarray], device: torch.device | None = None
) -> Any:
    device = device or resolve_device("auto")
    with seeded(0, device):
        encoder = build_encoder(config)
    encoder.load_state_dict({name: torch.from_numpy(value) for name, value in weights.items()})
    return encoder.to(device)


@torch.no_grad()
def embed(encoder: Any, subwords: Subwords) -> np.ndarray:
    """Return unit rows, [documents, width]."""
    device, lengths = next(encoder.eval().parameters()).device, np.diff(subwords.offsets)
    embeddings = np.empty((len(lengths), encoder.config.hidden_size), np.float32)
    with FastLinear():
        for batch in length_batches(lengths, BATCH_TOKENS):
            ids = padded(subwords.ids, subwords.offsets[batch], lengths[batch]).to(device)
            real = torch.from_numpy(np.arange(ids.shape[1]) < lengths[batch, None]).to(device)
            tokens = encoder(input_ids=ids, attention_mask=real.long()).last_hidden_state
            total = (tokens.float() * real[..., None]).sum(1)
            embeddings[batch] = torch.nn.functional.normalize(total).cpu().numpy()
    return embeddings
