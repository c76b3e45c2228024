"""Pretrained encoders from Hugging Face, by name or folder."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from graphtext.core.errors import GraphtextError
from graphtext.core.files import sha256

UNSTATED_LENGTH = 512

# Keys of a configuration that can make transformers fetch and run code.
CODE_KEYS = ("auto_map", "attn_implementation", "experts_implementation", "quantization_config")


@dataclass(frozen=True)
class PretrainedEncoder:
    name: str

    def identity(self) -> object:
        """Return a folder's checksums, or the revision of a model on the hub."""
        folder = Path(self._source)
        if folder.is_dir():
            return {file.name: sha256(file) for file in folder.iterdir() if file.is_file()}
        from transformers.utils import cached_file

        with self._explained():
            return [self.name, Path(str(cached_file(self.name, "config.json"))).parent.name]

    def tokenizer(self) -> tuple[str, int]:
        """Return the tokenizer as JSON, and the most tokens that the encoder can read."""
        from transformers import AutoConfig, AutoTokenizer

        with self._explained():
            config = AutoConfig.from_pretrained(self._source, trust_remote_code=False)
            tokenizer: Any = AutoTokenizer.from_pretrained(self._source, trust_remote_code=False)
        usable = hasattr(tokenizer, "backend_tokenizer") and not config.is_encoder_decoder
        if not (usable and tokenizer.cls_token_id in tokenizer("a")["input_ids"][:1]):
            raise GraphtextError(
                f"'{self.name}' is not a BERT-style encoder with a tokenizer that starts each "
                "text with a [CLS] token. Choose one such as FacebookAI/roberta-base."
            )
        longest = tokenizer.model_max_length
        positions = getattr(config, "max_position_embeddings", None) or UNSTATED_LENGTH
        # Where the tokenizer states no limit, spare the two positions that RoBERTa reserves.
        return (
            tokenizer.backend_tokenizer.to_str(),
            longest if longest <= positions else positions - 2,
        )

    def load(self) -> Any:
        """Return the encoder, with its pretrained weights in float32."""
        import torch
        from transformers import AutoModel

        with self._explained():
            return AutoModel.from_pretrained(
                self._source, dtype=torch.float32, trust_remote_code=False
            )

    @property
    def _source(self) -> str:
        return str(Path(self.name).expanduser()) if self.name.startswith("~") else self.name

    @contextmanager
    def _explained(self) -> Iterator[None]:
        from safetensors import SafetensorError
        from transformers.utils import logging

        verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
        if not sys.stderr.isatty():
            logging.disable_progress_bar()
        logging.set_verbosity_error()  # it lists the pretraining head's weights as unexpected
        try:
            yield
        except (OSError, ValueError, SafetensorError) as error:
            cause = str(error).partition("\n")[0][:200]
            if Path(self._source).exists():
                fix = "Give a folder with config.json, the weights and the tokenizer."
            else:
                fix = (
                    "Either the name is wrong or the download failed. Check the name on "
                    "huggingface.co and your connection, or give --encoder a folder."
                )
            raise GraphtextError(
                f"The encoder '{self.name}' cannot be loaded. {fix} ({cause})"
            ) from error
        finally:
            logging.set_verbosity(verbosity)
            if bars:
                logging.enable_progress_bar()


def build_encoder(config: str) -> Any:
    """Return an untrained encoder for a stored configuration, using only transformers' code."""
    from transformers import AutoConfig, AutoModel

    stated = json.loads(config).items()
    safe = {key: value for key, value in stated if key[0] != "_" and key not in CODE_KEYS}
    return AutoModel.from_config(AutoConfig.for_model(**safe), trust_remote_code=False)
