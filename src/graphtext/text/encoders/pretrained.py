"""Loads pretrained encoders from the Hugging Face Hub, or from a folder."""

import json
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

from ...core.errors import GraphtextError
from ...core.files import read_json, sha256
from .sentence_settings import Module, SentenceSettings, read_sentence_settings

DEFAULT_MAX_POSITIONS = 512  # for a configuration that states none
TOKENIZER_FILES = ("tokenizer_config.json", "tokenizer.json")
MODULE_WEIGHTS = ("model.safetensors", "pytorch_model.bin")
BUFFERS = ("position_ids", "token_type_ids")  # older checkpoints store these beside the weights

# Keys of a configuration that can make transformers fetch and run code.
CODE_KEYS = ("auto_map", "attn_implementation", "experts_implementation", "quantization_config")


@dataclass(frozen=True)
class PretrainedEncoder:
    """An encoder's name on the Hub, or its folder. Nothing is loaded until a method needs it."""

    name: str

    def identity(self) -> object:
        """Return what identifies the encoder in a reuse key: checksums, or its Hub revision."""
        folder, settings = Path(self._source), asdict(self.sentence_settings)
        if folder.is_dir():
            folders = {folder, *(folder / m.folder for m in self.sentence_settings.modules)}
            files = sorted(file for each in folders for file in each.glob("*") if file.is_file())
            return [{file.relative_to(folder).as_posix(): sha256(file) for file in files}, settings]
        with self._loading():
            revision = self._fetch("config.json").parent.name
        return [self.name, revision, settings]

    @cached_property
    def sentence_settings(self) -> SentenceSettings:
        """Its sentence-transformers settings. The default is mean pooling, with no prompt."""
        name = Path(self._source).resolve().name
        with self._loading():
            try:
                return read_sentence_settings(name, self._read_optional_json)
            except (LookupError, TypeError, AttributeError) as error:
                raise ValueError(
                    f"its settings files are not in sentence-transformers' format: {error}"
                ) from error

    def tokenizer(self, lowercase: bool = False) -> tuple[str, int]:
        """Return the tokenizer as JSON, and the encoder's maximum length in tokens."""
        from tokenizers import normalizers
        from transformers import AutoConfig, AutoTokenizer

        with self._loading():
            config = AutoConfig.from_pretrained(self._source, **self._options)
            for name in TOKENIZER_FILES:  # transformers would take a failed download for no file
                self._optional_file(name)
            tokenizer: Any = AutoTokenizer.from_pretrained(self._source, **self._options)
            if len(tokenizer) <= len(tokenizer.all_special_tokens):
                raise ValueError("its tokenizer has no vocabulary")
        usable = hasattr(tokenizer, "backend_tokenizer") and not config.is_encoder_decoder
        if not (usable and tokenizer.cls_token_id in tokenizer("a")["input_ids"][:1]):
            raise GraphtextError(
                f"'{self.name}' is not a BERT-style encoder with a tokenizer that starts each "
                "text with a [CLS] token. Choose one such as FacebookAI/roberta-base."
            )
        backend, max_length = tokenizer.backend_tokenizer, tokenizer.model_max_length
        _keep_special_tokens_as_text(backend)
        if lowercase:
            existing = [] if backend.normalizer is None else [backend.normalizer]
            backend.normalizer = normalizers.Sequence([normalizers.Lowercase(), *existing])
        positions = getattr(config, "max_position_embeddings", None) or DEFAULT_MAX_POSITIONS
        # If the tokenizer states no limit, allow for the two positions that RoBERTa reserves.
        return backend.to_str(), max_length if max_length <= positions else positions - 2

    def load(self) -> Any:
        """Return the encoder in float32. Raises GraphtextError unless every weight is its own."""
        import torch
        from transformers import AutoModel

        with self._loading():
            network, report = AutoModel.from_pretrained(
                self._source,
                dtype=torch.float32,
                output_loading_info=True,
                ignore_mismatched_sizes=True,  # so that the report lists them
                **self._options,
            )
        if problems := _weight_problems(network, report):
            raise GraphtextError(
                f"The weights of the encoder '{self.name}' do not fit the {type(network).__name__} "
                f"that its config.json describes: {'; '.join(problems)}. Save it again with "
                "`save_pretrained`, or choose another encoder."
            )
        for name in report["missing_keys"]:  # the pooler's, which would differ at each load
            network.get_parameter(name).data.zero_()
        return network

    def module_weights(self, module: Module) -> dict[str, Any]:
        """Return the tensors of one of its sentence-transformers modules."""
        from transformers.modeling_utils import load_state_dict

        with self._loading():
            for name in MODULE_WEIGHTS:
                if file := self._optional_file(f"{module.folder}/{name}"):
                    return dict(load_state_dict(str(file), weights_only=True))
            raise ValueError(f"{module.folder} has no weights")

    def _fetch(self, name: str) -> Path:
        """Return the path of one of the encoder's files in the Hub's cache."""
        from huggingface_hub import hf_hub_download

        return Path(hf_hub_download(self.name, name, local_files_only=self._is_offline))

    def _optional_file(self, name: str) -> Path | None:
        """Return the path of one of the encoder's files, or None if it is known to have none.

        On the Hub only a 404 shows that, either now or as the cache remembers it.
        """
        from huggingface_hub import errors, try_to_load_from_cache

        if (folder := Path(self._source)).is_dir():
            return folder / name if (folder / name).is_file() else None
        try:
            return self._fetch(name)
        except errors.LocalEntryNotFoundError as error:
            response = getattr(error.__cause__, "response", None)
            status = getattr(response, "status_code", None)
            if status == 404 or try_to_load_from_cache(self.name, name) is not None:
                return None
            answer = f"answers {status}" if status else "cannot be reached"
            raise OSError(f"{name} is not in the cache, and the Hub {answer}") from error
        except errors.EntryNotFoundError:
            return None

    def _read_optional_json(self, name: str) -> Any:
        file = self._optional_file(name)
        return read_json(file) if file else None

    @property
    def _options(self) -> dict[str, Any]:
        return {"trust_remote_code": False, "local_files_only": self._is_offline}

    @cached_property
    def _is_offline(self) -> bool:
        """Whether the Hub is unreachable. transformers would retry each file for 20 seconds."""
        from huggingface_hub import errors, get_hf_file_metadata, hf_hub_url

        if Path(self._source).exists():
            return False
        try:
            get_hf_file_metadata(hf_hub_url(self.name, "config.json"))
        except (errors.HfHubHTTPError, errors.HFValidationError):  # loading will report these
            return False
        except Exception:  # its HTTP client, and so the error's class, differs between releases
            return True
        return False

    @property
    def _source(self) -> str:
        return str(Path(self.name).expanduser()) if self.name.startswith("~") else self.name

    @contextmanager
    def _loading(self) -> Iterator[None]:
        """Silence transformers inside the block, and turn a failure into one clear error."""
        from safetensors import SafetensorError
        from transformers.utils import logging

        verbosity, had_progress_bar = logging.get_verbosity(), logging.is_progress_bar_enabled()
        if not sys.stderr.isatty():
            logging.disable_progress_bar()
        logging.set_verbosity_error()  # it lists the pretraining head's weights as unexpected
        try:
            yield
        except (OSError, ValueError, SafetensorError, UnpicklingError) as error:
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
            if had_progress_bar:
                logging.enable_progress_bar()


def _weight_problems(network: Any, report: dict[str, Any]) -> list[str]:
    """Describe what transformers' loading `report` shows to be wrong with a checkpoint.

    It may lack the pooler, which is never used, and may hold a head, such as that of pretraining.
    """
    parts = tuple(f"{name}." for name, _ in network.named_children() if name != "pooler")
    prefix = f"{network.base_model_prefix}."
    extra = [key for key in report["unexpected_keys"] if key.removeprefix(prefix).startswith(parts)]
    found = {
        "missing": [key for key in report["missing_keys"] if not key.startswith("pooler.")],
        "of another shape": [key for key, *_ in report["mismatched_keys"]],
        "left over": [key for key in extra if not key.endswith(BUFFERS)],
    }
    return [f"{len(keys)} {fault}, such as {min(keys)}" for fault, keys in found.items() if keys]


def _keep_special_tokens_as_text(backend: Any) -> None:
    """Stop a Unigram tokenizer, such as XLM-R's, from finding special tokens in a user's text.

    Its vocabulary holds `</s>` as an ordinary piece, so the text is split after the `<`.
    """
    from tokenizers import Regex, models, pre_tokenizers

    special = [
        t.content for _, t in sorted(backend.get_added_tokens_decoder().items()) if t.special
    ]
    if special and isinstance(backend.model, models.Unigram):
        starts = "|".join(f"{re.escape(token[0])}(?={re.escape(token[1:])})" for token in special)
        split = pre_tokenizers.Split(Regex(starts), "merged_with_previous")
        steps = [step for step in (backend.pre_tokenizer, split) if step is not None]
        backend.pre_tokenizer = pre_tokenizers.Sequence(steps)


def build_encoder(config: str) -> Any:
    """Return an untrained encoder for a stored configuration. No code is fetched or trusted."""
    from transformers import AutoConfig, AutoModel

    entries = json.loads(config).items()
    safe = {key: value for key, value in entries if key[0] != "_" and key not in CODE_KEYS}
    return AutoModel.from_config(AutoConfig.for_model(**safe), trust_remote_code=False)


def choose_encoder(name: str) -> PretrainedEncoder:
    return PretrainedEncoder(name)
