"""Time a ConTextING training step beside the bare encoder's, on the same batches.

python benchmarks/contexting_step.py [ENCODER]
"""

import sys
import time
from dataclasses import replace

import numpy as np
import torch
from transformers import AutoModelForSequenceClassification

from graphtext.contexting.batches import Documents
from graphtext.contexting.graph import document_graphs
from graphtext.contexting.loop import TrainingLoop
from graphtext.contexting.model import ConTextING
from graphtext.contexting.schedule import Schedule
from graphtext.corpus.pydocs import read_docstrings
from graphtext.models.targets import Targets
from graphtext.platform.config.loader import ConfigLoader
from graphtext.platform.project import packaged_conf
from graphtext.text.encoders.pretrained import PretrainedEncoder
from graphtext.text.encoders.subwords import SubwordReader

STEPS, TOKENS = 6, 32


def main(name: str = "FacebookAI/roberta-base") -> None:
    parameters = ConfigLoader(packaged_conf(), "base").parameters
    encoder = PretrainedEncoder(name)
    texts = read_docstrings(["asyncio", "email"])["text"].tolist()
    subwords = SubwordReader(encoder.tokenizer()[0], TOKENS, "subword", None, False).read(texts)
    documents = Documents(subwords, document_graphs(subwords, parameters.document_graphs.window))
    rows = np.flatnonzero(subwords.cut)  # full-length texts only: padding would favour ours
    targets = Targets(["a", "b"], np.arange(len(texts)) % 2, rows, rows[:0])
    settings = replace(parameters.finetuning, precision="float32")
    schedule = Schedule(rows, documents.lengths, settings, seed=0)
    network = ConTextING(encoder.load(), 2, parameters.contexting)
    weights = np.ones(len(targets.y))
    ours = TrainingLoop(network, documents.batch, schedule, targets, weights, 0.5)

    bare = AutoModelForSequenceClassification.from_pretrained(name).train()
    optimizer = torch.optim.AdamW(bare.parameters(), 2e-5, fused=True)

    def bare_step(ids: torch.Tensor, mask: torch.Tensor, y: torch.Tensor) -> None:
        bare(input_ids=ids, attention_mask=mask, labels=y).loss.backward()
        torch.nn.utils.clip_grad_norm_(bare.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()

    seconds = []
    full = [batch for batch in schedule.batches(0) if len(batch) == schedule.settings.batch_size]
    for batch in full[:STEPS]:
        prepared = documents.batch(batch)
        started = time.perf_counter()
        bare_step(prepared.ids, prepared.mask, torch.tensor(targets.y[batch]))
        between = time.perf_counter()
        ours.step(batch)
        seconds.append((between - started, time.perf_counter() - between))
    alone, joint = np.median(seconds[1:], axis=0)  # the first step makes the optimiser's state
    print(f"{name}: bare {alone:.2f} s, ConTextING {joint:.2f} s, ratio {joint / alone:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
