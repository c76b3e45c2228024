"""The two settings that `tuned` leaves null, which follow from what else the user has set."""

from collections.abc import Mapping
from typing import Any

from graphtext.pipelines.parameters import TUNED, flatten

TRIALS = 8
# The linear model reads these, and the network's optimisers read the rest of their groups too.
LINEAR = {"model.shortcut"} | {
    f"training.{key}" for key in ("epochs", "graph_weights", "penalties", "refit", "class_weight")
}


def implied(
    values: Mapping[str, Any], tuned: Mapping[str, Any], local: Mapping[str, Any]
) -> dict[str, Any]:
    """Return `training.optimizer` and `tuning.trials`, where `values` have them as null.

    A setting is the user's if `local` has it, or if it is not as in the packaged `tuned`.
    """
    now, usual, given = (dict(flatten(layer)) for layer in (values, tuned, local))
    theirs = {name for name in now if name in given or now[name] != usual.get(name)}
    follow: dict[str, Any] = {}
    if now.get("training.optimizer", "") is None:
        of_network = {name for name in theirs if name.startswith(("model.", "training."))}
        of_network -= LINEAR | {"training.optimizer"}
        linear = not of_network and now.get("tensor.layout") == "words"
        follow["training"] = {"optimizer": "conjugate_gradient" if linear else "nesterov"}
    if now.get("tuning.trials", 0) is None:
        lists = theirs & {f"tuning.{key}" for key in TUNED.values()}
        follow["tuning"] = {"trials": TRIALS if any(now[n] not in (None, []) for n in lists) else 0}
    return follow
