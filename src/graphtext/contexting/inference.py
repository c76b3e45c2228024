"""Runs a ConTextING network over documents, and converts it to and from stored arrays."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

import numpy as np
import torch
from torch_geometric.data import Batch

from ..core.batching import length_batches
from ..core.devices import FastLinear, seeded
from ..core.progress import Progress
from ..models.tasks import Task
from ..text.encoders.pretrained import build_encoder
from ..text.encoders.weights import Weights
from .model import ConTextING, Outputs
from .settings import ContextingSettings

GPU_BATCH_TOKENS = 4096
CPU_BATCH_TOKENS = 1024  # larger batches spend a third of their time on page faults


def batch_tokens(device: torch.device) -> int:
    """Return the size of a batch for inference, in tokens."""
    return CPU_BATCH_TOKENS if device.type == "cpu" else GPU_BATCH_TOKENS


def fastest_linear() -> AbstractContextManager[object]:
    """Run linear layers in oneDNN if the CPU has AVX-512. With only AVX2 it would be slower."""
    return FastLinear() if torch.backends.cpu.get_cpu_capability() == "AVX512" else nullcontext()


def store(network: ConTextING) -> Weights:
    state = {name: value.cpu().numpy() for name, value in network.state_dict().items()}
    encoder = {k.removeprefix("encoder."): v for k, v in state.items() if k.startswith("encoder.")}
    rest = {k: v for k, v in state.items() if not k.startswith("encoder.")}
    return Weights(network.encoder.config.to_json_string(), encoder, rest)


def restore(
    weights: Weights,
    classes: int,
    settings: ContextingSettings,
    device: torch.device,
    task: Task,
) -> ConTextING:
    """Rebuild a network from the result of `store`, in evaluation mode."""
    with seeded(0, device):
        network = ConTextING(build_encoder(weights.config), classes, settings, task)
    network.load_state_dict(
        {name: torch.from_numpy(value) for name, value in weights.state.items()}
    )
    return network.to(device).eval()


@torch.no_grad()
def predict_outputs(
    network: ConTextING,
    batch_of: Callable[[np.ndarray], Batch],
    documents: np.ndarray,
    lengths: np.ndarray,
) -> Outputs:
    """Return the outputs for one or more `documents`, in their order, in float32 on the CPU.

    `lengths` has the length of every document in the corpus.
    """
    network.eval()
    device = next(network.parameters()).device
    groups, parts = list(length_batches(lengths[documents], batch_tokens(device))), []
    with fastest_linear(), Progress("Scoring", len(documents), "documents") as progress:
        for group in groups:
            outputs = network(batch_of(documents[group]).to(device))
            parts.append([tensor.cpu() for tensor in outputs])
            progress.advance(len(group))
    order = np.argsort(np.concatenate(groups))
    return Outputs(*(torch.cat(columns)[order] for columns in zip(*parts, strict=True)))
