import os

import pytest

MINILM = "sentence-transformers/all-MiniLM-L6-v2"


@pytest.fixture(scope="session")
def hub():
    """Skip where Hugging Face is out of reach, except in CI, where these tests must run."""
    from transformers import AutoConfig

    try:
        AutoConfig.from_pretrained(MINILM)
    except OSError:
        if os.environ.get("CI"):
            raise
        pytest.skip(f"needs {MINILM} from huggingface.co")


@pytest.fixture(scope="session")
def encoder(hub, tmp_path_factory):
    """The first two layers of the real MiniLM, in a folder."""
    from transformers import AutoModel, AutoTokenizer

    folder = tmp_path_factory.mktemp("minilm")
    AutoModel.from_pretrained(MINILM, num_hidden_layers=2).save_pretrained(folder)
    AutoTokenizer.from_pretrained(MINILM).save_pretrained(folder)
    return str(folder)


@pytest.fixture(scope="session")
def tiny(encoder, tmp_path_factory):
    """An untrained encoder with no dropout, for tests of the machinery that need no accuracy."""
    import torch
    from transformers import AutoTokenizer, BertConfig, BertModel

    folder = tmp_path_factory.mktemp("tiny")
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
    still = {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}
    torch.manual_seed(0)
    BertModel(BertConfig(num_attention_heads=2, **sizes, **still)).save_pretrained(folder)
    AutoTokenizer.from_pretrained(encoder).save_pretrained(folder)
    return str(folder)
