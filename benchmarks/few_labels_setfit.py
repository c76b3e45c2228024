"""Train SetFit on few_labels.py's first sample of banking77, with the same encoder.

    pip install setfit
    python benchmarks/few_labels_setfit.py [PAIRS]

PAIRS is the number of positive and of negative pairs for each text. SetFit's paper uses 20, which
is the default.
"""

import sys
import tempfile
import time

from datasets import Dataset
from few_labels_data import ENCODERS, load_corpus
from setfit import SetFitModel, Trainer, TrainingArguments

from graphtext.corpus.splits.split import SplitSettings, assign_splits

pairs = int(sys.argv[1]) if sys.argv[1:] else 20
corpus = load_corpus("banking77")
splits = assign_splits(corpus, SplitSettings(0, 0, 0, 5))
train, test = (corpus.rows.loc[splits == name, ["text", "label"]] for name in ("train", "test"))

start = time.process_time()
model = SetFitModel.from_pretrained(ENCODERS["minilm"])
with tempfile.TemporaryDirectory() as scratch:
    arguments = TrainingArguments(
        scratch, num_iterations=pairs, save_strategy="no", report_to="none"
    )
    Trainer(model, arguments, Dataset.from_dict(train.to_dict("list"))).train()
trained = time.process_time() - start
accuracy = (model.predict(test["text"].tolist()) == test["label"].to_numpy()).mean()
seconds = time.process_time() - start
print(f"Accuracy {accuracy:.2%}. CPU seconds: {trained:.0f} to train, {seconds:.0f} with the test")
