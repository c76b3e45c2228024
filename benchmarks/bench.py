"""`make bench`: time graphtext, and compare it with other libraries."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import psutil
import runs

HERE = Path(__file__).resolve().parent
SHARED = HERE.parents[1] / "shared"
DEFAULT_PARTS = ("tweets", "banking77", "r8", "encoders", "20ng")
PARTS = (*DEFAULT_PARTS, "serving", "million", "kernels", "prepare")
CORPUS_OF_PART = {
    "tweets": "tweeteval-emoji",
    "million": "tweeteval-emoji",
    **dict.fromkeys(("banking77", "encoders", "serving", "prepare"), "banking77"),
}
MAX_MILLION_BYTES = 8e9
THREAD_LIMITS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS", "LOKY_MAX_CPU_COUNT")


def script(name: str, *arguments: object, stderr: int | None = None) -> Iterator[str]:
    """Yield the output of another script.

    It gets its own process to keep this one small: a child's peak memory includes its parent's.
    """
    command = [sys.executable, "-u", HERE / f"{name}.py", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=stderr, text=True) as process:
        yield from (line.rstrip() for line in process.stdout)
    if process.returncode:
        raise SystemExit(f"benchmarks/{name}.py failed.")


def autotune(seconds: float, bench: runs.Bench, *corpus: str) -> Iterator[str]:
    if not find_spec("fasttext"):
        yield "  Skipped fastText's autotune: pip install fasttext-numpy2"
        return
    lines = [""]  # its progress cannot be turned off, so only the last line is shown
    arguments = (round(seconds), bench.scratch, *corpus)
    try:
        lines += script("autotune", *arguments, stderr=subprocess.STDOUT)
        yield lines[-1]
    except SystemExit:  # it may have had too little time to train even once
        yield f"  fastText's autotune, given {seconds:.0f} s, gave no model: {lines[-1]}"


def encoders(bench: runs.Bench, *flags: str) -> Iterator[str]:
    if bench.small:
        flags += ("--small",)
    queries = bench.corpora / "banking77" / "train.csv"
    return script("encoders", queries, bench.kept / "blends", *flags)


def run_part(part: str, bench: runs.Bench) -> Iterator[str]:
    """Yield each line of results as soon as it is known."""
    folder = bench.corpora / CORPUS_OF_PART.get(part, "")
    if part in CORPUS_OF_PART and not folder.is_dir():
        yield f"Skipped {part}: there is no {folder}. Give --corpora."
    elif part == "prepare":
        bench.warm_up()
        bench.served_model()
        bench.tweets_model()
        yield from encoders(bench, "--prepare")
    elif part == "banking77":
        train, test = bench.banking77()
        run = bench.train(part, "linear", train, "--test", test)
        yield runs.describe(f"{part}, linear", run)
        yield from autotune(run.cost.seconds, bench, train, test)
        yield from runs.with_new_labels(bench, run, train, test)
    elif part in ("r8", "20ng"):
        corpus = bench.built_in(part)
        yield runs.describe(f"{part}, tensorgcn", bench.train(part, "tensorgcn", corpus))
        run = bench.train(part, "linear", corpus)
        yield runs.describe(f"{part}, linear", run)
        if part == "r8":
            yield from autotune(run.cost.seconds, bench, corpus)
    elif part == "tweets":
        yield from script("tweets", bench.tweets_model(), bench.tweets_file(), bench.scratch)
    elif part == "encoders":
        yield from encoders(bench)
    elif part == "serving":
        yield from script("serving", bench.served_model(), bench.queries())
    elif part == "million":
        documents, file = 2000 if bench.small else 1_000_000, bench.scratch / "spliced.csv"
        yield from script("million", folder, documents, file)
        run = bench.train(part, "linear", str(file))
        yield runs.describe(f"{documents:,} documents, linear", run)
        if run.cost.peak > MAX_MILLION_BYTES:
            raise SystemExit(f"That is over {MAX_MILLION_BYTES / 1e9:.0f} GB.")
    else:
        yield from script("compiled_kernels", bench.scratch, bench.built_in("r8"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    choice = f"any of {', '.join(PARTS)}; default: the first {len(DEFAULT_PARTS)}"
    parser.add_argument("parts", nargs="*", default=DEFAULT_PARTS, help=choice)
    parser.add_argument("--corpora", type=Path, default=SHARED / "corpora")
    parser.add_argument(
        "--kept",
        type=Path,
        default=HERE.parent / "build" / "bench",
        help="a folder for the models that are trained once and only used to predict",
    )
    parser.add_argument("--small", action="store_true", help="try the parts on 300 rows")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"unknown part {min(unknown)}; choose from {', '.join(PARTS)}")
    if (SHARED / "benchmarks").is_dir():
        os.environ.setdefault("GRAPHTEXT_MIRROR", str(SHARED / "benchmarks"))
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    limits = "".join(f", {name}={os.environ[name]}" for name in THREAD_LIMITS if name in os.environ)
    print(f"{psutil.cpu_count()} cores, load {psutil.getloadavg()[0]:.1f}{limits}", flush=True)
    failed = []
    for part in options.parts:
        with tempfile.TemporaryDirectory() as scratch:
            folders = (options.corpora.resolve(), options.kept.resolve(), Path(scratch))
            started = time.monotonic()
            try:
                for line in run_part(part, runs.Bench(*folders, options.small)):
                    print(line, flush=True)
            except SystemExit as error:  # go on with the other parts
                print(error, flush=True)
                failed.append(part)
            print(f"({part} took {time.monotonic() - started:.0f} s)\n", flush=True)
    if failed:
        raise SystemExit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
