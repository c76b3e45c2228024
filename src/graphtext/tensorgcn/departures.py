"""How a run's TensorGCN differs from the one that its paper describes."""

from collections.abc import Mapping

from .parameters import BUILT_IN_GRAPHS, WordGraphParameters


def departures(parameters: WordGraphParameters) -> list[str]:
    """List the differences in a few words each, from the run's own settings and not its recipe."""
    return _of_graphs(parameters) + _of_network(parameters)


def _that_apply(phrases: Mapping[str, object]) -> list[str]:
    return [phrase for phrase, applies in phrases.items() if applies]


def _of_graphs(parameters: WordGraphParameters) -> list[str]:
    graphs, tensor = parameters.built_graphs, parameters.tensor
    counted = [getattr(parameters, name) for name in ("syntactic", "semantic") if name in graphs]
    weights = {edges.weighting for edges in counted}
    reweighted = weights - {"ratio"} or any(edges.pmi_window for edges in counted)
    window = parameters.sequential.window
    is_glove = "glove" in (parameters.vectors or "").lower()
    phrases = {
        f"graphs {'+'.join(graphs)}": set(graphs) != set(BUILT_IN_GRAPHS),
        f"{parameters.parser} parses": "syntactic" in graphs and parameters.parser != "corenlp",
        "an LSTM without GloVe": "semantic" in graphs and not is_glove,
        "centred LSTM outputs": "semantic" in graphs and parameters.semantic.centre,
        f"a window of {window}": "sequential" in graphs and window != 20,
        f"{' and '.join(sorted(weights))} edge weights": reweighted,
        "pruned graphs": tensor.neighbours or (parameters.tunes and parameters.tuning.neighbours),
        "reweighted word graphs": parameters.tunes or parameters.training.graph_weights != (1,),
        "an unnormalised adjacency": not parameters.model.normalise,
        "no input or self-loop for documents": tensor.layout == "words",
        "word vectors as inputs": parameters.uses_vectors,
        "word pairs as inputs": tensor.pair_weight,
    }
    return _that_apply(phrases)


def _of_network(parameters: WordGraphParameters) -> list[str]:
    model, training = parameters.model, parameters.training
    is_joint = parameters.tensor.layout == "joint"
    schedule = (training.learning_rate, training.weight_decay, training.exchange_rate)
    stopping = (training.monitor, training.patience, training.min_epochs)
    phrases = {
        "NB-SVM weights": model.has_nbsvm(parameters.tensor.layout),
        f"edges merged by {model.merge}": model.merge,
        "no exchange between graphs": not (model.exchange or model.merge),
        "weights shared by the graphs": model.shared_weights,
        f"width {model.hidden}": model.hidden != 200,
        "no last activation": not model.last_activation,
        "squared hinge loss": training.loss == "squared_hinge",
        "balanced classes": training.class_weight,
        "Nesterov SGD": training.optimizer == "nesterov",
        "averaged weights": training.averaging,
        "a refit with the validation rows": training.refit,
    }
    others = {
        "dropout": (model.dropout, model.hidden_dropout) != (0.5, 0.5) or model.dropout_per_graph,
        "starting weights": not is_joint
        or model.initial_score_std
        or model.exchange_start != "xavier",
        "learning rates": schedule != (0.002, 5e-6, 1),
        "stopping": stopping != ("loss", 10, 1),
    }
    found = _that_apply(phrases)
    if own := _that_apply(others):
        listed = f"{', '.join(own[:-1])} and {own[-1]}" if len(own) > 1 else own[0]
        found.append(f"its own {listed}")
    return found
