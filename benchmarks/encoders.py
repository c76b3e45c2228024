"""A blend's encoder on the CPU: embedding, and a new process's first prediction.

    python benchmarks/encoders.py --release FOLDER [--encoder NAME] [--texts N]

FOLDER is a checkout of the release. Embedding needs `pip install sentence-transformers`.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

CHECKOUT = Path(__file__).resolve().parents[1]
QUERIES = CHECKOUT.parent / "shared/corpora/banking77/train.csv"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
DEFAULT = "sentence-transformers/all-mpnet-base-v2"
QUICK = "graphs=sequential,vectors=null,tuning.trials=0,training.epochs=30,device=cpu"
LEAST_COSINE, LEAST_ALIKE = 0.97, 0.9
TRAIN = "from graphtext.cli import cli; cli()"
PREDICT = """
import json, sys, graphtext
print(json.dumps(graphtext.load(sys.argv[1]).predict_proba(sys.argv[2:]).tolist()))
"""


def race(ours: Callable[[], Any], theirs: Callable[[], Any], rounds: int) -> tuple[str, list[Any]]:
    """Take turns. Return the ratio of the median times, in words, and each side's last result."""
    seconds, results = ([], []), [None, None]
    for _ in range(rounds):
        for side, work in enumerate((ours, theirs)):
            start = CLOCK()
            results[side] = work()
            seconds[side].append(CLOCK() - start)
    quick, slow = map(statistics.median, seconds)
    return f"{quick:.3g} s against {slow:.3g} s, or {slow / quick:.1f}x the speed of", results


def embedding(texts: list[str], name: str) -> str:
    """Each side loads the encoder. Ours also checks int8 on the texts, and has no cache of them."""
    from huggingface_hub import hf_hub_download
    from sentence_transformers import SentenceTransformer

    from graphtext.blend.embedding import embed_texts
    from graphtext.text.encoders.pretrained import PretrainedEncoder

    def ours(texts: list[str]) -> np.ndarray:
        table = pd.DataFrame({"text": texts})
        return embed_texts(table, PretrainedEncoder(name), 256, "auto", "cpu")

    def theirs(texts: list[str]) -> np.ndarray:
        return SentenceTransformer(name, device="cpu").encode(texts, normalize_embeddings=True)

    title = f"Embedding {len(texts):,} queries with {Path(name).name}"
    theirs(texts[:1])  # downloads, after which neither side need wait for the network
    name = name if Path(name).is_dir() else str(Path(hf_hub_download(name, "config.json")).parent)
    ours(texts[:1])  # converts, which is paid once on a machine
    ratio, (found, expected) = race(lambda: ours(texts), lambda: theirs(texts), 1)
    cosines = (found * expected).sum(1)
    agreement = f"cosine {cosines.mean():.4f} on average, {cosines.min():.4f} at worst"
    if not cosines.min() >= LEAST_COSINE:
        raise SystemExit(f"The embeddings disagree: {agreement}")
    return f"{title}: {ratio} sentence-transformers in float32; {agreement}"


def first_prediction(rows: pd.DataFrame, name: str, release: Path, work: Path) -> str:
    """Each side trains its own blend on 10 intents, and is timed from its process's start."""

    def python(checkout: Path, *arguments: Any) -> str:
        own = {"PYTHONPATH": str(checkout / "src"), "GRAPHTEXT_HOME": str(homes[checkout])}
        environment = os.environ | own | {"CUDA_VISIBLE_DEVICES": ""}
        for unwanted in ("MLFLOW_TRACKING_URI", "PYTHONDONTWRITEBYTECODE"):
            environment.pop(unwanted, None)
        command = [sys.executable, "-c", *arguments]
        done = subprocess.run(command, cwd=work, env=environment, capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(f"{checkout} failed:\n{done.stderr[-2000:]}")
        return done.stdout

    def predict(checkout: Path, model: Path, texts: list[str]) -> np.ndarray:
        return np.array(json.loads(python(checkout, PREDICT, homes[model] / "model", *texts)))

    homes = {
        CHECKOUT: work / "today" / Path(name).name,
        release: work / "release" / Path(name).name,
    }
    rows = rows.rename(columns={"category": "label"})
    intents = rows[rows["label"].isin(rows["label"].unique()[:10])].groupby("label")
    intents.head(20).to_csv(work / "train.csv", index=False)
    (test := intents.tail(5)).to_csv(work / "test.csv", index=False)
    flags = ["--test", "test.csv", "--model", "blend", "--encoder", name, "--params", QUICK]
    for checkout, home in homes.items():
        if not (home / "model").is_dir():
            python(checkout, TRAIN, "train", "train.csv", "--out", home / "model", *flags)
    texts = test["text"].tolist()
    ours, theirs = (predict(checkout, checkout, texts) for checkout in homes)
    alike = (ours.argmax(1) == theirs.argmax(1)).mean()
    gap = np.abs(predict(CHECKOUT, release, texts) - theirs).max()
    agreement = f"{alike:.0%} of labels alike, and the release's folder is read within {gap:.0e}"
    if not (alike >= LEAST_ALIKE and gap <= 1e-4):
        raise SystemExit(f"The blends disagree: {agreement}")
    ratio, _ = race(*(lambda c=checkout: predict(c, c, texts[:1]) for checkout in homes), 3)
    return f"A blend's first prediction with {Path(name).name}: {ratio} the release; {agreement}"


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", help="embedding or first; default: both")
parser.add_argument("--release", type=Path)
parser.add_argument("--encoder", help="default: MiniLM to embed, and the default one to predict")
parser.add_argument("--texts", type=int, help="to embed; default: all of banking77's 10,003")
parser.add_argument("--cpu-time", action="store_true", help="not wall time: for a busy machine")
parser.add_argument("--keep", type=Path, help="a folder for the models, which a later run reuses")
options = parser.parse_args()
parts = options.parts or ("embedding", "first")
if "first" in parts and not options.release:
    parser.error("the first prediction needs --release")
CLOCK = (lambda: sum(os.times()[:4])) if options.cpu_time else time.perf_counter

if not QUERIES.is_file():
    print(f"Skipped the encoders: banking77 is not in {QUERIES.parent}")
    sys.exit()
queries = pd.read_csv(QUERIES)
if "first" in parts:
    with tempfile.TemporaryDirectory() as scratch:
        (folder := (options.keep or Path(scratch)).resolve()).mkdir(parents=True, exist_ok=True)
        encoder = options.encoder or DEFAULT
        print(first_prediction(queries, encoder, options.release.resolve(), folder), flush=True)
if "embedding" in parts and not find_spec("sentence_transformers"):
    print("Skipped embedding: pip install sentence-transformers")
elif "embedding" in parts:
    chosen = queries["text"].sample(frac=1, random_state=0)[: options.texts]
    print(embedding(chosen.tolist(), options.encoder or MINILM))
