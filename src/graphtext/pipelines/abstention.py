"""The stages, after any model's, that let it route and know its scope."""

from kedro.pipeline import Node, Pipeline

from ..classifier.model import Classifier
from ..corpus.out_of_scope import read_examples
from ..models.abstention import prepare_abstention

EXAMPLES, EXAMPLE_EMBEDDINGS = "out_of_scope_texts", "out_of_scope_embeddings"


def create_pipeline(
    own: Pipeline, kind: type[Classifier], scores: str, labels: str, has_examples: bool
) -> Pipeline:
    """If the model's `own` stages embed the texts, the same node embeds the examples."""
    inputs = {"scores": scores, "labels": labels, "tokens": "params:tokens"}
    inputs |= {name: name for name in ("validation", "texts")} | {"corpus": "corpus_summary"}
    embeds = kind.embeddings is not Classifier.embeddings
    embedding = [node for node in own.nodes if embeds and node.outputs == ["embeddings"]]
    inputs |= {"embeddings": "embeddings"} if embedding else {}
    nodes = []
    if has_examples:
        read = ["out_of_scope", "corpus_summary"]
        nodes.append(Node(read_examples, read, EXAMPLES, name="read_out_of_scope"))
        inputs["examples"] = EXAMPLES
        for node in embedding:
            given = [EXAMPLES if name == "texts" else name for name in node.inputs]
            nodes.append(Node(node.func, given, EXAMPLE_EMBEDDINGS, name="embed_out_of_scope"))
            inputs["example_embeddings"] = EXAMPLE_EMBEDDINGS
    nodes.append(Node(prepare_abstention, inputs, "abstention", name="prepare_abstention"))
    return Pipeline(nodes)
