import pytest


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
