"""The layers that follow a sentence encoder's pooling, such as sentence-transformers' `Dense`.

They become part of the network, and are listed in its configuration. So they are converted, saved
and restored with it.
"""

from typing import Any

import torch
from torch import Tensor, nn

from ..core.errors import GraphtextError
from ..text.encoders.pretrained import PretrainedEncoder
from ..text.encoders.sentence_settings import Module

ACTIVATIONS = ("Identity", "Tanh", "ReLU", "GELU", "Sigmoid", "SiLU")
DEFAULT_ACTIVATION = "torch.nn.modules.activation.Tanh"
POOLED = "sentence_embedding"


class Dense(nn.Module):
    def __init__(self, inputs: int, outputs: int, bias: bool, activation: str) -> None:
        super().__init__()
        self.linear = nn.Linear(inputs, outputs, bias)
        self.activation = {name: getattr(nn, name) for name in ACTIVATIONS}[activation]()

    def forward(self, x: Tensor) -> Any:
        return self.activation(self.linear(x))


class Normalize(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return nn.functional.normalize(x)


class Truncate(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width

    def forward(self, x: Tensor) -> Tensor:
        return x[:, : self.width]


LAYERS = {"Dense": Dense, "Normalize": Normalize, "Truncate": Truncate}


def load_with_layers(encoder: PretrainedEncoder) -> Any:
    """Load the encoder with its further layers. Raises GraphtextError if one cannot be run."""
    settings, network = encoder.sentence_settings, encoder.load()
    modules = [module for module in settings.modules if module.kind != "Dropout"]
    if modules and [(m.kind, bool(m.folder)) for m in modules[:2]] != [
        ("Transformer", False),
        ("Pooling", True),
    ]:
        raise _cannot_run(encoder, f"the modules {', '.join(m.kind for m in modules)}")
    later = modules[2:]
    if later and later[-1].kind == "Normalize":  # every embedding is normalised in the end
        later.pop()
    layers = [_describe(encoder, module) for module in later]
    layers += [["Truncate", settings.width]] if settings.width else []
    if not layers:
        return network

    network.config.after_pooling = layers
    add_layers(network)
    try:
        for module, layer in zip(later, network.after_pooling, strict=False):
            if module.kind == "Dense":
                layer.load_state_dict(encoder.module_weights(module))
        embedding_width(network, settings.modes)  # fails if the layers' sizes disagree
    except RuntimeError as error:
        raise _cannot_run(encoder, "a Dense module whose weights do not fit") from error
    return network


def add_layers(network: Any) -> None:
    """Add the layers that the network's configuration lists, with untrained weights."""
    if layers := getattr(network.config, "after_pooling", None):
        network.after_pooling = nn.Sequential(*(LAYERS[kind](*sizes) for kind, *sizes in layers))


def finish(network: Any, pooled: Tensor) -> Tensor:
    """Apply the network's further layers to `pooled`, and scale each row to unit length."""
    if hasattr(network, "after_pooling"):
        pooled = network.after_pooling(pooled)
    return nn.functional.normalize(pooled)


def embedding_width(network: Any, modes: tuple[str, ...]) -> int:
    """Return the width of an embedding. The network must be on the CPU."""
    return finish(network, torch.ones(1, len(modes) * network.config.hidden_size)).shape[1]


def _describe(encoder: PretrainedEncoder, module: Module) -> list[Any]:
    """Return the name of the module's class in `LAYERS`, followed by its arguments."""
    if module.kind == "Normalize":
        return [module.kind]
    config = module.config
    package, _, activation = config.get("activation_function", DEFAULT_ACTIVATION).rpartition(".")
    sizes = [config.get("in_features"), config.get("out_features")]
    is_plain = (
        all(isinstance(size, int) and size > 0 for size in sizes)
        and package.startswith("torch.")
        and activation in ACTIVATIONS
        and not config.get("use_residual")
        and {config.get(f"module_{end}_name") or POOLED for end in ("input", "output")} == {POOLED}
    )
    if module.kind != "Dense" or not is_plain:
        raise _cannot_run(encoder, f"a {module.kind} module in {module.folder}")
    return [module.kind, *sizes, config.get("bias", True), activation]


def _cannot_run(encoder: PretrainedEncoder, part: str) -> GraphtextError:
    return GraphtextError(
        f"The encoder '{encoder.name}' has {part}, which graphtext cannot run. Choose one that is "
        "a Transformer and a Pooling, followed only by plain Dense and Normalize modules."
    )
