"""The corpora of the few-label benchmarks, and their embeddings, which are cached in data/."""

import json
import time
from pathlib import Path

import numpy as np
import pandas as pd

from graphtext.blend.embedding import embed_texts
from graphtext.corpus.formats.textgcn import read_textgcn
from graphtext.corpus.reading import read_corpus
from graphtext.corpus.table import TEST, Corpus
from graphtext.text.encoders.pretrained import PretrainedEncoder

SHARED, CACHE = Path("../shared"), Path("data/few_labels")
ENCODERS = {
    "minilm": "sentence-transformers/all-MiniLM-L6-v2",
    "mpnet": "sentence-transformers/all-mpnet-base-v2",
    "multilingual": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}


def load_corpus(name: str) -> Corpus:
    folder = SHARED / "corpora"
    if name == "banking77":
        read = read_corpus(folder / name / "train.csv", test=folder / name / "test.csv")
        return Corpus(name, read.rows)
    if name == "clinc150":
        parts = json.loads((folder / name / "data_full.json").read_bytes())
        return _corpus(name, parts["train"], parts["test"])
    if name == "thucnews":  # every third title
        names = (folder / "thucnews-titles/class.txt").read_text().split()
        files = (_lines(folder / f"thucnews-titles/{part}.txt")[::3] for part in ("dev", "test"))
        rows = ([line.split("\t") for line in lines] for lines in files)
        return _corpus(name, *([(text, names[int(n)]) for text, n in part] for part in rows))
    if name == "emoji":  # 5,000 training tweets and 3,000 test ones, with numbers for names
        files = [
            [_lines(folder / f"tweeteval-emoji/{part}_{c}.txt")[:size] for c in ("text", "labels")]
            for part, size in (("train", 5000), ("test", 3000))
        ]
        return _corpus(name, *(list(zip(*columns, strict=True)) for columns in files))
    file = SHARED / "benchmarks/data" / f"{name.upper() if name == 'r8' else name}.txt"
    return Corpus(name, read_textgcn(file, file.parent / "corpus" / file.name, "latin-1"))


def embed(texts: pd.DataFrame, encoder: str) -> np.ndarray:
    return embed_texts(texts, PretrainedEncoder(ENCODERS[encoder]), 256, "auto", "auto")


def cached_embeddings(corpus: Corpus, encoder: str) -> np.ndarray:
    file = CACHE / f"{corpus.name}-{encoder}.npy"
    if not file.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        start = time.process_time()
        np.save(file, embed(corpus.rows, encoder))
        print(f"Embedded {file.stem} in {time.process_time() - start:.0f} CPU seconds", flush=True)
    return np.load(file)


def _lines(file: Path) -> list[str]:
    return file.read_text("utf-8").rstrip("\n").split("\n")


def _corpus(name: str, train: list[tuple[str, str]], test: list[tuple[str, str]]) -> Corpus:
    rows = pd.DataFrame([*train, *test], columns=["text", "label"])
    return Corpus(name, rows.assign(split=[""] * len(train) + [TEST] * len(test), origin=""))
