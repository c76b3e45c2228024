"""Time graphtext beside its release and its rivals. Each result is printed as it is found."""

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
TABLE = ("tweets", "banking77", "r8", "encoders", "20ng")
PARTS = (*TABLE, "serving", "million", "kernels", "prepare")
CORPORA = {
    "tweets": "tweeteval-emoji",
    "million": "tweeteval-emoji",
    **dict.fromkeys(("banking77", "encoders", "serving", "prepare"), "banking77"),
}
THREAD_LIMITS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS", "LOKY_MAX_CPU_COUNT")


def script(name: str, *arguments: object, stderr: int | None = None) -> Iterator[str]:
    """Run a process, so that this one stays small: a child's peak starts from its parent's size."""
    command = [sys.executable, "-u", HERE / f"{name}.py", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=stderr, text=True) as process:
        yield from (line.rstrip() for line in process.stdout)
    if process.returncode:
        raise SystemExit(f"benchmarks/{name}.py failed.")


def autotune(seconds: float, bench: runs.Bench, *corpus: str) -> Iterator[str]:
    if not find_spec("fasttext"):
        yield "  Skipped fastText's autotune: pip install fasttext-numpy2"
        return
    lines = [""]  # its progress, which cannot be turned off, and then its result or its error
    arguments = (round(seconds), bench.scratch, *corpus)
    try:
        lines += script("autotune", *arguments, stderr=subprocess.STDOUT)
        yield lines[-1]
    except SystemExit:  # as when it has too little time to train once
        yield f"  fastText's autotune, given {seconds:.0f} s, gave no model: {lines[-1]}"


def encoders(bench: runs.Bench, *parts: str) -> Iterator[str]:
    small = ("--encoder", "sentence-transformers/all-MiniLM-L6-v2", "--texts", runs.SMALL_ROWS)
    places = ("--release", bench.release(), "--keep", bench.kept / "encoders")
    return script("encoders", *parts, *places, *small * bench.small)


def results(part: str, bench: runs.Bench) -> Iterator[str]:
    if part in CORPORA and not (folder := bench.corpora / CORPORA[part]).is_dir():
        yield f"Skipped {part}: there is no {folder}. Give --corpora."
    elif part == "prepare":
        bench.warm_up()
        bench.warm_up(bench.release())
        bench.served_model(), bench.tweets_model()
        list(encoders(bench, "first"))  # for its two blends
    elif part == "banking77":
        train, test = bench.banking77()
        both = yield from runs.cold(bench, part, "linear", train, "--test", test)
        yield from autotune(both[0].cost.seconds, bench, train, test)
        yield from runs.with_new_labels(bench, part, both, train, test)
    elif part == "r8":
        yield from runs.cold(bench, part, "tensorgcn", corpus := bench.built_in(part))
        both = yield from runs.cold(bench, part, "linear", corpus)
        yield from autotune(both[0].cost.seconds, bench, corpus)
    elif part == "20ng":
        yield from runs.largest_corpus(bench)
    elif part == "tweets":
        yield from script("tweets", bench.tweets_model(), bench.tweets_file(), bench.scratch)
    elif part == "encoders":
        yield from encoders(bench)
    elif part == "serving":
        yield from script("serving", bench.served_model(), bench.queries())
    elif part == "million":
        yield from script("million", *("--documents", 2000) * bench.small)
    else:
        yield from script("calls", bench.scratch, bench.built_in("r8"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    choice = f"any of {', '.join(PARTS)}; default: the first {len(TABLE)}"
    parser.add_argument("parts", nargs="*", default=TABLE, help=choice)
    parser.add_argument("--corpora", type=Path, default=SHARED / "corpora")
    parser.add_argument(
        "--kept",
        type=Path,
        default=HERE.parent / "build" / "bench",
        help="for what is not timed: the release, and the models that only predict",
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
                for line in results(part, runs.Bench(*folders, options.small)):
                    print(line, flush=True)
            except SystemExit as error:  # the other parts are still worth their time
                print(error, flush=True)
                failed.append(part)
            print(f"({part} took {time.monotonic() - started:.0f} s)\n", flush=True)
    if failed:
        raise SystemExit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
