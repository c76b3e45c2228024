"""Time a blend's encoder on the CPU: embedding, and a new process's first prediction.

Run it with `make bench PARTS=encoders`. Embedding needs `pip install sentence-transformers`.
"""

import argparse
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from measure import call, train
from runs import SMALL_ROWS

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
MPNET = "sentence-transformers/all-mpnet-base-v2"
MIN_COSINE = 0.97
PREDICT = "import sys, graphtext; graphtext.load(sys.argv[1]).predict_proba(sys.argv[2:])"


def time_embedding(texts: list[str]) -> str:
    """Both sides load the encoder. Ours also checks int8 on the texts, and uses no cache."""
    from huggingface_hub import hf_hub_download
    from sentence_transformers import SentenceTransformer

    from graphtext.blend.embedding import embed_texts
    from graphtext.text.encoders.pretrained import PretrainedEncoder

    SentenceTransformer(MINILM, device="cpu").encode(texts[:1])  # downloads it
    folder = str(Path(hf_hub_download(MINILM, "config.json")).parent)

    def ours(texts: list[str]) -> np.ndarray:
        table = pd.DataFrame({"text": texts})
        return embed_texts(table, PretrainedEncoder(folder), 256, "auto", "cpu")

    def theirs() -> np.ndarray:
        return SentenceTransformer(folder, device="cpu").encode(texts, normalize_embeddings=True)

    ours(texts[:1])  # converts the encoder, which happens once on a machine
    found, our_cost = call(lambda: ours(texts), 1)
    expected, their_cost = call(theirs, 1)
    cosines = (found * expected).sum(1)
    agreement = f"cosine {cosines.mean():.4f} on average, {cosines.min():.4f} at worst"
    if not cosines.min() >= MIN_COSINE:
        raise SystemExit(f"The embeddings disagree: {agreement}")
    return (
        f"Embedding {len(texts):,} queries with MiniLM: {our_cost.seconds:.3g} s; "
        f"sentence-transformers in float32 {their_cost.seconds:.3g} s, "
        f"{their_cost.seconds / our_cost.seconds:.1f}x; {agreement}"
    )


def train_blend(rows: pd.DataFrame, encoder: str, home: Path) -> Path:
    """Return the folder of a blend of 10 intents. One that is already in `home` is reused."""
    if not (home / "model").is_dir():
        home.mkdir(parents=True, exist_ok=True)
        rows = rows.rename(columns={"category": "label"})
        intents = rows[rows["label"].isin(rows["label"].unique()[:10])].groupby("label")
        intents.head(20).to_csv(home / "train.csv", index=False)
        intents.tail(5).to_csv(home / "test.csv", index=False)
        options = ("--model=blend", "--encoder", encoder, "--params", "vectors=null")
        train(home, "train.csv", "--test", "test.csv", *options)
    return home / "model"


def time_first_prediction(model: Path, text: str) -> float:
    """Return the median seconds of three new processes, from their start."""
    command = [sys.executable, "-c", PREDICT, model, text]
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)

    def predict() -> None:
        subprocess.run(command, env=environment, check=True)

    predict()  # fills the disk's cache and Python's
    return call(predict, 3)[1].seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("queries", type=Path, help="banking77's train.csv")
    parser.add_argument("kept", type=Path, help="a folder for the blend, which later runs reuse")
    parser.add_argument("--small", action="store_true", help="use only MiniLM, on a few texts")
    parser.add_argument("--prepare", action="store_true", help="only train the blend")
    options = parser.parse_args()
    rows = pd.read_csv(options.queries)
    encoder = MINILM if options.small else MPNET
    name = encoder.partition("/")[2]
    model = train_blend(rows, encoder, options.kept.resolve() / name)
    if options.prepare:
        return
    seconds = time_first_prediction(model, rows["text"][0])
    print(f"A blend's first prediction with {name}: {seconds:.3g} s", flush=True)
    if find_spec("sentence_transformers"):
        texts = rows["text"].sample(frac=1, random_state=0).tolist()
        print(time_embedding(texts[:SMALL_ROWS] if options.small else texts))
    else:
        print("Skipped embedding: pip install sentence-transformers")


if __name__ == "__main__":
    main()
