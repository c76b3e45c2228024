"""An encoder and its tokenizer inside a saved model, laid out as Hugging Face does."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from safetensors.numpy import load_file, save

from ..text.encoders.subwords import SubwordReader
from ..text.encoders.weights import Weights

# Under another name, so that transformers does not load the encoder without its int8 weights.
WEIGHTS = {"float32": "model.safetensors", "int8": "int8.safetensors"}


def write_encoder(
    folder: Path, weights: Weights, reader: SubwordReader, precision: str = "float32"
) -> dict[str, Any]:
    """Write `folder`/encoder, and return the reader's settings."""
    encoder = folder / "encoder"
    encoder.mkdir()
    (encoder / "config.json").write_text(weights.config, encoding="utf-8")
    (encoder / "tokenizer.json").write_text(reader.tokenizer, encoding="utf-8")
    (encoder / WEIGHTS[precision]).write_bytes(save(weights.encoder, {"format": "pt"}))
    unwritten = ("tokenizer",) if reader.prompt else ("tokenizer", "prompt")  # new in version 3
    return {name: value for name, value in asdict(reader).items() if name not in unwritten}


def read_encoder(
    folder: Path, reader: dict[str, Any], precision: str = "float32"
) -> tuple[Weights, SubwordReader]:
    encoder = folder / "encoder"
    config, tokenizer = (
        (encoder / f"{n}.json").read_text("utf-8") for n in ("config", "tokenizer")
    )
    weights = Weights(config, load_file(encoder / WEIGHTS[precision]), {})
    return weights, SubwordReader(tokenizer, **reader)


def public_name(encoder: str) -> str:
    """A model that is shared should not tell where its author keeps files."""
    return Path(encoder).name if Path(encoder).expanduser().is_dir() else encoder
