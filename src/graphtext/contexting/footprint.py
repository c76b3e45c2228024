"""The memory that fine-tuning adds, in bytes, under the advice that would shrink each part."""

from typing import Any

from .settings import FineTuningSettings

FLOAT = 4


def contexting_footprint(
    network: Any, longest: int, settings: FineTuningSettings
) -> dict[str, float]:
    """The network itself is loaded already. A frozen encoder keeps nothing for a backward pass."""
    config = network.encoder.config
    learned = sum(p.numel() for p in network.parameters() if p.requires_grad)
    tokens = max(longest, min(settings.batch_tokens, settings.batch_size * longest))
    heads = getattr(config, "num_attention_heads", 1)
    tuned = any(p.requires_grad for p in network.encoder.parameters())
    layers = 1 + tuned * getattr(config, "num_hidden_layers", 1)
    per_token = layers * (18 * config.hidden_size + 3 * heads * longest)
    return {
        "choose a smaller encoder, or contexting.variant=frozen": FLOAT * learned * 4,
        "lower finetuning.batch_tokens or subwords.longest": FLOAT * tokens * per_token,
    }
