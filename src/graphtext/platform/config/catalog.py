"""The catalog's entries, with the arguments whose one source is the parameters."""

from copy import deepcopy
from typing import Any

from ...core.errors import GraphtextError
from ...core.remote import is_address
from .parameters import Parameters
from .registry import model_kinds

OURS = "graphtext.platform."
CORPUS = {"type": f"{OURS}corpus_dataset.CorpusDataset", "path": "data/01_raw"}
STOCK_CORPUS = "catalog"  # the parameter `corpus`, when the catalog's entry says what to read


def has_stock_corpus(catalog: dict[str, Any]) -> bool:
    return not str(catalog["corpus"].get("type")).endswith("CorpusDataset")


def complete_catalog(
    catalog: dict[str, Any],
    parameters: Parameters,
    built_in: dict[str, Any],
    storage_options: dict[str, Any],
) -> dict[str, Any]:
    """A corpus that a run names for itself takes the place of a stock entry."""
    if has_stock_corpus(catalog) and parameters.corpus != STOCK_CORPUS:
        catalog = catalog | {"corpus": CORPUS}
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
        "LabelledTextsDataset": {"location": predict.output},
    }

    def completed(entry: Any) -> Any:
        if not isinstance(entry, dict):
            return entry  # Kedro says what is wrong with it
        kind, place = str(entry.get("type")), str(entry.get("filepath"))
        entry = deepcopy(entry)  # Kedro rewrites its paths in place
        if kind.startswith(OURS) or kind.endswith("CorpusDataset"):
            entry |= arguments.get(kind.rpartition(".")[2], {})
        if remote and kind.startswith(f"{OURS}datasets.") and place.startswith("data/"):
            entry["filepath"] = remote.rstrip("/") + place.removeprefix("data")
            entry |= {"credentials": "intermediates"} if storage_options else {}
        return entry

    return {name: completed(entry) for name, entry in catalog.items()}
