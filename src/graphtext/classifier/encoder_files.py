"""Saving an encoder and its tokenizer inside a model's folder, in Hugging Face's layout."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from safetensors.numpy import load_file, save

from ..text.encoders.subwords import SubwordReader
from ..text.encoders.weights import Weights

# int8 weights have their own file name. Otherwise transformers would load the folder without error,
# but with random values in place of those weights.
WEIGHT_FILES = {"float32": "model.safetensors", "int8": "int8.safetensors"}


def write_encoder(
    folder: Path, weights: Weights, reader: SubwordReader, precision: str = "float32"
) -> dict[str, Any]:
    """Write `folder`/encoder, and return the reader's settings."""
    encoder = folder / "encoder"
    encoder.mkdir()
    (encoder / "config.json").write_text(weights.config, encoding="utf-8")
    (encoder / "tokenizer.json").write_text(reader.tokenizer, encoding="utf-8")
    (encoder / WEIGHT_FILES[precision]).write_bytes(save(weights.encoder, {"format": "pt"}))
    settings = asdict(reader)
    del settings["tokenizer"]
    if not reader.prompt:
        del settings["prompt"]  # format version 2 does not have this key
    return settings


def read_encoder(
    folder: Path, reader: dict[str, Any], precision: str = "float32"
) -> tuple[Weights, SubwordReader]:
    """Read what `write_encoder` wrote. `reader` is the settings that it returned."""
    encoder = folder / "encoder"
    config = (encoder / "config.json").read_text("utf-8")
    tokenizer = (encoder / "tokenizer.json").read_text("utf-8")
    weights = Weights(config, load_file(encoder / WEIGHT_FILES[precision]), {})
    return weights, SubwordReader(tokenizer, **reader)


def public_name(encoder: str) -> str:
    """Shorten a local encoder's path to its folder name, so that a shared model reveals no path."""
    return Path(encoder).name if Path(encoder).expanduser().is_dir() else encoder
