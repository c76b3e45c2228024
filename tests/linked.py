"""Invented corpora whose links and columns say more than their texts."""

import numpy as np
import pandas as pd

from graphtext.relations.views import Known

TOPICS = {
    "graphs": "vertex edge clique matching colouring flow",
    "vision": "pixel camera image depth contour lens",
    "speech": "phoneme accent voice prosody audio speaker",
}
FILLER = (
    "method study result model system approach analysis theory novel simple robust fast large "
    "small general improved practical towards revisiting learning using problem framework design"
)


def papers(count=420, seed=0, prefix="p", clear=0.5):
    """Only the share `clear` of the texts has a word of its topic."""
    random = np.random.default_rng(seed)
    labels = random.choice(list(TOPICS), count)

    def text(label):
        words = [*random.choice(FILLER.split(), 6, replace=False)]
        words += [*random.choice(TOPICS[label].split(), 2)] if random.random() < clear else []
        return " ".join(random.permutation(words))

    rating = pd.Series(labels).map({name: 1 + 2 * at for at, name in enumerate(TOPICS)})
    return pd.DataFrame(
        {
            "id": [f"{prefix}{number}" for number in range(count)],
            "text": list(map(text, labels)),
            "label": labels,
            "rating": (rating + random.normal(0, 0.6, count)).round().astype(int),
            "product": [f"{label[0]}-{random.integers(20)}" for label in labels],
            "noise": random.choice(list("abcd"), count),
        }
    )


def citations(rows, others=None, each=3, alike=0.9, seed=0):
    """Each of `rows` cites some of `others`, of which the share `alike` is of its own class."""
    random, others = np.random.default_rng(seed), rows if others is None else others
    by_label = {label: ids.to_numpy() for label, ids in others.groupby("label")["id"]}
    links = [
        (source, random.choice(by_label[label] if random.random() < alike else others["id"]))
        for source, label in zip(rows["id"], rows["label"], strict=True)
        for _ in range(each)
    ]
    return pd.DataFrame(links, columns=["source", "target"])


def random_known(random, rows=30, classes=3):
    is_labelled = random.random(rows) < 0.6
    indicators = np.eye(classes, dtype=np.int8)[random.integers(classes, size=rows)]
    return Known(np.arange(rows), is_labelled, indicators * is_labelled[:, None], True)
