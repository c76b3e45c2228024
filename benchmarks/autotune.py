"""Run fastText's autotune for a given time, and print its accuracy on graphtext's test rows.

python benchmarks/autotune.py SECONDS SCRATCH CORPUS [TEST]
"""

import signal
import sys
import threading
import time
from pathlib import Path

import fasttext
import pandas as pd
import psutil
from inputs import corpus_rows

from graphtext.corpus.table import TEST
from graphtext.platform.config.loader import ConfigLoader
from graphtext.platform.project import packaged_conf
from graphtext.text.tokens import unicode_tokens

VALIDATION = 0.1
# fastText's own default. With fewer, it leaves some weights uninitialised and can fail on NaN.
THREADS = 12


def write(rows: pd.DataFrame, file: Path) -> str:
    """fastText splits only at spaces, so it is given graphtext's tokens."""
    lines = zip(rows["class"], map(unicode_tokens, rows["text"]), strict=True)
    file.write_text("".join(f"__label__{n} {' '.join(words)}\n" for n, words in lines), "utf-8")
    return str(file)


def main(seconds: str, scratch: str, corpus: str, test: str | None = None) -> None:
    loader = ConfigLoader(packaged_conf(), "base", {"corpus": corpus, "test": test})
    rows = corpus_rows(loader, folder := Path(scratch)).sample(frac=1, random_state=0)
    rows["class"] = pd.factorize(rows["label"])[0]
    tested = rows[rows["split"] == TEST] if (rows["split"] == TEST).any() else rows[::5]
    known = rows.drop(tested.index)
    held = round(VALIDATION * len(known))
    train, validation = write(known[held:], folder / "a.txt"), write(known[:held], folder / "b.txt")
    # Autotune tries tables of up to 40 GB. With a memory limit it skips them, and is not killed.
    if psutil.LINUX:
        psutil.Process().rlimit(psutil.RLIMIT_AS, (psutil.virtual_memory().available,) * 2)
    # Its own timer has a race condition and may never end the search, so interrupt it.
    alarm = threading.Timer(int(seconds) + 2, signal.raise_signal, [signal.SIGINT])
    alarm.daemon = True
    alarm.start()
    started = time.perf_counter()
    model = fasttext.train_supervised(
        train,
        autotuneValidationFile=validation,
        autotuneDuration=int(seconds),
        thread=THREADS,
        verbose=0,
    )
    alarm.cancel()
    taken = time.perf_counter() - started
    count, precision, _ = model.test(write(tested, folder / "c.txt"))
    accuracy = precision * count / len(tested)  # `count` leaves out classes unseen in training
    print(
        f"\n  fastText's autotune, given {seconds} s: accuracy {accuracy:.2%}; "
        f"it took {taken:.0f} s with its last training"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
