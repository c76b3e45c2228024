"""An encoder and its tokenizer inside a saved model, laid out as Hugging Face does."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from safetensors.numpy import load_file, save

from graphtext.models.contexting.results import Weights
from graphtext.text.encoders.subwords import SubwordReader


def write_encoder(folder: Path, weights: Weights, reader: SubwordReader) -> dict[str, Any]:
    """Write `folder`/encoder, and return the reader's settings."""
    encoder = folder / "encoder"
    encoder.mkdir()
    (encoder / "config.json").write_text(weights.config, encoding="utf-8")
    (encoder / "tokenizer.json").write_text(reader.tokenizer, encoding="utf-8")
    (encoder / "model.safetensors").write_bytes(save(weights.encoder, {"format": "pt"}))
    unwritten = ("tokenizer",) if reader.prompt else ("tokenizer", "prompt")  # new in version 3
    return {name: value for name, value in asdict(reader).items() if name not in unwritten}


def read_encoder(folder: Path, reader: dict[str, Any]) -> tuple[Weights, SubwordReader]:
    encoder = folder / "encoder"
    config, tokenizer = (
        (encoder / f"{n}.json").read_text("utf-8") for n in ("config", "tokenizer")
    )
    weights = Weights(config, load_file(encoder / "model.safetensors"), {})
    return weights, SubwordReader(tokenizer, **reader)


def public_name(encoder: str) -> str:
    """A model that is shared should not tell where its author keeps files."""
    return Path(encoder).name if Path(encoder).expanduser().is_dir() else encoder
