"""The stages that let any model withhold an answer: when unsure, or when a text is off topic."""

from kedro.pipeline import Node, Pipeline

from ..classifier.model import Classifier
from ..corpus.out_of_scope import read_examples
from ..models.abstention import prepare_abstention

EXAMPLES, EXAMPLE_EMBEDDINGS = "out_of_scope_texts", "out_of_scope_embeddings"


def create_pipeline(
    model_stages: Pipeline,
    classifier: type[Classifier],
    scores: str,
    labels: str,
    has_examples: bool,
) -> Pipeline:
    """Return the stages that write `abstention`.

    `scores` and `labels` name datasets. `has_examples` says that the user gave out-of-scope texts.
    If one of `model_stages` embeds the corpus, its function embeds those texts too.
    """
    inputs = {
        "scores": scores,
        "labels": labels,
        "tokens": "params:tokens",
        "validation": "validation",
        "texts": "texts",
        "corpus": "corpus_summary",
    }
    embedder = None
    if classifier.embeddings is not Classifier.embeddings:  # the model overrides that method
        embedder = next((n for n in model_stages.nodes if n.outputs[:1] == ["embeddings"]), None)
    if embedder:
        inputs["embeddings"] = "embeddings"
    nodes = []
    if has_examples:
        sources = ["out_of_scope", "corpus_summary", "params:read"]
        nodes.append(Node(read_examples, sources, EXAMPLES, name="read_out_of_scope"))
        inputs["examples"] = EXAMPLES
        if embedder:
            sources = [EXAMPLES if name == "texts" else name for name in embedder.inputs]
            names = [f"out_of_scope_{name}" for name in embedder.outputs]
            outputs = names if names[1:] else names[0]
            nodes.append(Node(embedder.func, sources, outputs, name="embed_out_of_scope"))
            inputs["example_embeddings"] = EXAMPLE_EMBEDDINGS
    nodes.append(Node(prepare_abstention, inputs, "abstention", name="prepare_abstention"))
    return Pipeline(nodes)
