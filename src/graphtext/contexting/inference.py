"""A trained ConTextING, stored as arrays and run over documents."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

import numpy as np
import torch
from torch_geometric.data import Batch

from ..core.batching import length_batches
from ..core.devices import FastLinear, seeded
from ..core.progress import Progress
from ..models.tasks import SINGLE_LABEL, Task
from ..text.encoders.pretrained import build_encoder
from ..text.encoders.weights import Weights
from .model import ConTextING, Outputs
from .settings import ContextingSettings

BATCH_TOKENS, CPU_BATCH_TOKENS = 4096, 1024


def batch_tokens(device: torch.device) -> int:
    """A CPU would spend a third of its time on the page faults of a larger batch's tensors."""
    return CPU_BATCH_TOKENS if device.type == "cpu" else BATCH_TOKENS


def fastest_linear() -> AbstractContextManager[object]:
    """oneDNN gains only by AVX-512. With AVX2 it is a fifth slower than torch's own choice."""
    return FastLinear() if torch.backends.cpu.get_cpu_capability() == "AVX512" else nullcontext()


def store(network: ConTextING) -> Weights:
    state = {name: value.cpu().numpy() for name, value in network.state_dict().items()}
    inner = {k.removeprefix("encoder."): v for k, v in state.items() if k.startswith("encoder.")}
    rest = {k: v for k, v in state.items() if not k.startswith("encoder.")}
    return Weights(network.encoder.config.to_json_string(), inner, rest)


def restore(
    weights: Weights,
    classes: int,
    settings: ContextingSettings,
    device: torch.device,
    task: Task = SINGLE_LABEL,
) -> ConTextING:
    with seeded(0, device):
        network = ConTextING(build_encoder(weights.config), classes, settings, task)
    network.load_state_dict(
        {name: torch.from_numpy(value) for name, value in weights.state.items()}
    )
    return network.to(device).eval()


@torch.no_grad()
def run(
    network: ConTextING,
    batch_of: Callable[[np.ndarray], Batch],
    documents: np.ndarray,
    lengths: np.ndarray,
) -> Outputs:
    """Return the outputs for one or more `documents`, in their order, in float32 on the CPU."""
    network.eval()
    device = next(network.parameters()).device
    groups, parts = list(length_batches(lengths[documents], batch_tokens(device))), []
    with fastest_linear(), Progress("Scoring", len(documents), "documents") as progress:
        for group in groups:
            # A copy, because the [CLS] features are a view that would keep every token's alive.
            parts.append(
                [p.to("cpu", copy=True) for p in network(batch_of(documents[group]).to(device))]
            )
            progress.advance(len(group))
    order = np.argsort(np.concatenate(groups))
    return Outputs(*(torch.cat(columns)[order] for columns in zip(*parts, strict=True)))
