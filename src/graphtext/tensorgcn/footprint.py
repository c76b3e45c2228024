"""An estimate of the memory that training needs: bytes for each part, keyed by how to shrink it."""

from .graphs.rows import EDGE_BYTES, FLOAT
from .graphs.tensor import GraphTensor
from .settings import ModelSettings


def tensorgcn_footprint(
    tensor: GraphTensor, model: ModelSettings, classes: int
) -> dict[str, float]:
    (documents, words), joint = tensor.documents.shape, tensor.layout == "joint"
    graphs = 1 if model.merge else len(tensor.graphs)
    edges = sum(graph.nnz for graph in tensor.graphs.values())
    # In the joint layout each step copies the edges that dropout keeps, both ways round.
    edge_copies = {None: 1 + joint * 2 * (1 - model.dropout), "attention": 12}.get(model.merge, 3)
    # The rows are in each adjacency both ways round, and again in what gathers them.
    row_copies = 4 * graphs + 2 if joint else 4
    nodes = graphs * (words + documents * joint)
    # Weights, gradients, the optimiser's state, the best epoch, and each layer's results.
    per_node = model.hidden * (16 if joint else 12) + classes * 6
    features = 0 if tensor.features is None else tensor.features.size
    pairs = 0 if tensor.pair_rows is None else tensor.pair_rows.shape[1] * classes
    pair_edges = 0 if tensor.pair_rows is None else tensor.pair_rows.nnz
    nbsvm = model.has_nbsvm(tensor.layout)
    return {
        **({"set model.shortcut=false": FLOAT * words * classes * 7} if nbsvm else {}),
        "set tensor.pair_weight=0": FLOAT * pairs * 5 + EDGE_BYTES * pair_edges * 4,
        "set a lower tensor.neighbours, or use fewer graphs": EDGE_BYTES * edges * edge_copies,
        "lower model.hidden or raise tokens.min_count": FLOAT * (nodes * per_node + 2 * features),
        "train on fewer documents": EDGE_BYTES * tensor.documents.nnz * row_copies
        + FLOAT * documents * classes * (4 * graphs + 6),
    }
