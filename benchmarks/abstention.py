"""Measure routing and out-of-scope detection on CLINC150, for docs/routing.md.

python benchmarks/abstention.py [--examples] [options of `graphtext train`]

`--examples` also trains on CLINC150's out-of-scope examples. The published columns are from:

--model linear
--model blend --params
    graphs=sequential,vectors=null,training.epochs=1,blend.weight=1,blend.landmarks=4096

The second gives the encoder the whole vote, which is quick and does not affect the scope. It uses
mpnet, or with `--encoder sentence-transformers/all-MiniLM-L6-v2` MiniLM.
"""

import json
import sys
from pathlib import Path

import pandas as pd

import graphtext
from graphtext.cli import cli

SOURCE = Path(__file__).parents[2] / "shared/corpora/clinc150/data_full.json"
WORK = Path("data/clinc150")


def main(options: list[str]) -> None:
    WORK.mkdir(parents=True, exist_ok=True)
    parts = json.loads(SOURCE.read_bytes())
    parts = {name: pd.DataFrame(rows, columns=["text", "label"]) for name, rows in parts.items()}
    for name, rows in parts.items():
        rows.to_csv(WORK / f"{name}.csv", index=False)
    examples = ["--out-of-scope", f"{WORK}/oos_train.csv"]
    given = [
        word for option in options for word in (examples if option == "--examples" else [option])
    ]
    files = [f"{WORK}/train.csv", "--test", f"{WORK}/test.csv", "--out", f"{WORK}/model"]
    cli(["train", *files, *given], standalone_mode=False)

    model, test = graphtext.load(WORK / "model"), parts["test"]
    inside, outside = (model.predict_table(parts[name]["text"]) for name in ("test", "oos_test"))
    right = inside["predicted_label"] == test["label"]
    print(*options)
    kept, refused = (inside["in_scope"] >= 0.5).mean(), (outside["in_scope"] < 0.5).mean()
    refused_at_95 = (outside["in_scope"] < inside["in_scope"].quantile(0.05)).mean()
    print(
        f"Accuracy {right.mean():.1%}. Kept {kept:.1%}, refused {refused:.1%}, "
        f"or {refused_at_95:.1%} if 95% are kept"
    )
    for precision in (0.95, 0.99):
        route = model.route(precision)
        print(route)
        for flag, threshold in (("--precision", route.threshold), ("--min-confidence", precision)):
            answered = inside["confidence"] >= threshold
            accuracy = right[answered].mean()
            print(f"{flag} {precision}: answered {answered.mean():.1%}, {accuracy:.1%} right")


if __name__ == "__main__":
    main(sys.argv[1:])
