"""The catalog's entries, completed from the parameters."""

from copy import deepcopy
from typing import Any

from ...core.errors import GraphtextError
from ...core.nested import merge
from ...core.remote import is_address
from .parameters import Parameters
from .registry import model_kinds

OURS = "graphtext.platform."
CORPUS = {"type": f"{OURS}corpus_dataset.CorpusDataset", "path": "data/01_raw"}
PILE = f"{OURS}corpus_dataset.PileDataset"
STOCK_CORPUS = "catalog"  # the parameter `corpus`, when the catalog's entry says what to read


def has_stock_corpus(catalog: dict[str, Any]) -> bool:
    return not str(catalog["corpus"].get("type")).endswith("CorpusDataset")


def complete_catalog(
    catalog: dict[str, Any],
    parameters: Parameters,
    built_in: dict[str, Any],
    storage_options: dict[str, Any],
    why_absent: str | None = None,
) -> dict[str, Any]:
    """Return the catalog's entries with the arguments that come from the parameters.

    Args:
        catalog: The entries in the configuration's files.
        parameters: The run's parameters.
        built_in: The source of each built-in corpus.
        storage_options: The credentials for the address in `intermediates`.
        why_absent: If given, a dataset that has no version fails with this message, where it
            would otherwise load its latest version.
    """
    # A corpus that the run itself names takes the place of a stock entry.
    if has_stock_corpus(catalog) and parameters.corpus != STOCK_CORPUS:
        catalog = catalog | {"corpus": CORPUS}
    catalog = catalog | _piles(catalog["corpus"], parameters, built_in)
    if (remote := parameters.intermediates) and not is_address(remote):
        raise GraphtextError(f"intermediates={remote} is not an address. Write s3://BUCKET/FOLDER.")
    classes = (kind.classifier for kind in model_kinds(parameters).values())
    paths = (f"{kind.__module__}.{kind.__qualname__}" for kind in classes)
    trust, predict = ",".join([parameters.contexting.layer, *paths]), parameters.predict
    source = parameters.model_dump(include={"corpus", "test", "read"})
    arguments = {
        "CorpusDataset": {**source, "built_in": built_in},
        "ModelDataset": {"trust_layer": trust, "device": parameters.device},
        "SavedModelDataset": {
            "location": predict.model,
            "trust": trust,
            "device": parameters.device,
        },
        "NewTextsDataset": {"location": predict.input},
        "OutOfScopeDataset": {"location": parameters.out_of_scope},
        "LinksDataset": {"location": parameters.read.links},
        "NewLinksDataset": {"location": predict.links},
        "LabelledTextsDataset": {"location": predict.output},
    }

    def completed(name: str, entry: Any) -> Any:
        if not isinstance(entry, dict):
            return entry  # Kedro says what is wrong with it
        kind, place = str(entry.get("type")), str(entry.get("filepath"))
        entry = deepcopy(entry)  # Kedro rewrites its paths in place
        if kind.startswith(OURS) or kind.endswith("CorpusDataset"):
            entry |= arguments.get(kind.rpartition(".")[2], {})
        is_versioned = kind.startswith(f"{OURS}datasets.")
        if is_versioned and why_absent:
            entry["why_absent"] = why_absent
        if name.startswith("all_rows."):
            # kedro-viz draws the refit as one box that reads `fits`, so a lower layer is a cycle.
            entry = merge(entry, {"metadata": {"kedro-viz": {"layer": "models"}}})
        if remote and is_versioned and place.startswith("data/"):
            entry["filepath"] = remote.rstrip("/") + place.removeprefix("data")
            entry |= {"credentials": "intermediates"} if storage_options else {}
        return entry

    return {name: completed(name, entry) for name, entry in catalog.items()}


def _piles(
    corpus: dict[str, Any], parameters: Parameters, built_in: dict[str, Any]
) -> dict[str, Any]:
    """Return the entries that `discover` reads: the corpus, and the file to compare it against."""
    source = parameters.model_dump(include={"corpus", "test", "read"})
    is_stock = has_stock_corpus({"corpus": corpus})
    ours = (CORPUS if is_stock else corpus) | source | {"type": PILE, "built_in": built_in}
    piles = {"pile": corpus if is_stock else ours}
    if old := parameters.discover.against:
        piles["old_pile"] = ours | {"corpus": old, "read": source["read"] | {"more_files": ()}}
    return piles
