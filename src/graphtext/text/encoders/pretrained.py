"""Pretrained encoders from Hugging Face, by name or folder."""

import json
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from ...core.errors import GraphtextError
from ...core.files import read_json, sha256
from .sentence_settings import SentenceSettings, read_sentence_settings

UNSTATED_LENGTH = 512

# Keys of a configuration that can make transformers fetch and run code.
CODE_KEYS = ("auto_map", "attn_implementation", "experts_implementation", "quantization_config")


@dataclass(frozen=True)
class PretrainedEncoder:
    name: str

    def identity(self) -> object:
        """Return a folder's checksums, or the revision of a model on the hub, and its settings."""
        folder, settings = Path(self._source), asdict(self.sentence_settings)
        if folder.is_dir():
            return [{f.name: sha256(f) for f in folder.iterdir() if f.is_file()}, settings]
        from transformers.utils import cached_file

        with self._explained():
            revision = Path(
                str(cached_file(self.name, "config.json", local_files_only=self._is_offline))
            ).parent.name
        return [self.name, revision, settings]

    @cached_property
    def sentence_settings(self) -> SentenceSettings:
        """An encoder that states none gets the mean of its tokens, and no prompt."""
        from transformers.utils import cached_file

        def read(name: str) -> Any:
            file = cached_file(
                self._source,
                name,
                local_files_only=self._is_offline,
                _raise_exceptions_for_missing_entries=False,
            )
            return read_json(Path(file)) if file else {}

        with self._explained():
            try:
                return read_sentence_settings(Path(self._source).resolve().name, read)
            except (LookupError, TypeError, AttributeError) as error:
                raise ValueError(f"its settings are not sentence-transformers': {error}") from error

    def tokenizer(self, lowercase: bool = False) -> tuple[str, int]:
        """Return the tokenizer as JSON, and the most tokens that the encoder can read."""
        from tokenizers import normalizers
        from transformers import AutoConfig, AutoTokenizer

        with self._explained():
            config = AutoConfig.from_pretrained(self._source, **self._options)
            tokenizer: Any = AutoTokenizer.from_pretrained(self._source, **self._options)
        usable = hasattr(tokenizer, "backend_tokenizer") and not config.is_encoder_decoder
        if not (usable and tokenizer.cls_token_id in tokenizer("a")["input_ids"][:1]):
            raise GraphtextError(
                f"'{self.name}' is not a BERT-style encoder with a tokenizer that starts each "
                "text with a [CLS] token. Choose one such as FacebookAI/roberta-base."
            )
        backend, longest = tokenizer.backend_tokenizer, tokenizer.model_max_length
        _keep_special_tokens_as_text(backend)
        if lowercase:
            own = [] if backend.normalizer is None else [backend.normalizer]
            backend.normalizer = normalizers.Sequence([normalizers.Lowercase(), *own])
        positions = getattr(config, "max_position_embeddings", None) or UNSTATED_LENGTH
        # Where the tokenizer states no limit, spare the two positions that RoBERTa reserves.
        return backend.to_str(), longest if longest <= positions else positions - 2

    def load(self) -> Any:
        """Return the encoder, with its pretrained weights in float32."""
        import torch
        from transformers import AutoModel

        with self._explained():
            return AutoModel.from_pretrained(self._source, dtype=torch.float32, **self._options)

    @property
    def _options(self) -> dict[str, Any]:
        return {"trust_remote_code": False, "local_files_only": self._is_offline}

    @cached_property
    def _is_offline(self) -> bool:
        """Ask the hub once. Left alone, transformers retries each file for over 20 seconds."""
        from huggingface_hub import errors, get_hf_file_metadata, hf_hub_url

        if Path(self._source).exists():
            return False
        try:
            get_hf_file_metadata(hf_hub_url(self.name, "config.json"))
        except (errors.HfHubHTTPError, errors.HFValidationError):  # which loading will explain
            return False
        except Exception:  # the errors of its HTTP client, which differs between releases
            return True
        return False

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


def _keep_special_tokens_as_text(backend: Any) -> None:
    """A Unigram model such as XLM-R's finds `</s>` in its own vocabulary, so cut it after `<`."""
    from tokenizers import Regex, models, pre_tokenizers

    special = [
        t.content for _, t in sorted(backend.get_added_tokens_decoder().items()) if t.special
    ]
    if special and isinstance(backend.model, models.Unigram):
        starts = "|".join(f"{re.escape(token[0])}(?={re.escape(token[1:])})" for token in special)
        cut = pre_tokenizers.Split(Regex(starts), "merged_with_previous")
        steps = [step for step in (backend.pre_tokenizer, cut) if step is not None]
        backend.pre_tokenizer = pre_tokenizers.Sequence(steps)


def build_encoder(config: str) -> Any:
    """Return an untrained encoder for a stored configuration, using only transformers' code."""
    from transformers import AutoConfig, AutoModel

    stated = json.loads(config).items()
    safe = {key: value for key, value in stated if key[0] != "_" and key not in CODE_KEYS}
    return AutoModel.from_config(AutoConfig.for_model(**safe), trust_remote_code=False)


def choose_encoder(name: str) -> PretrainedEncoder:
    return PretrainedEncoder(name)
