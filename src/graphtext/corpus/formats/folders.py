"""Folders of text files, one document in each."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from ...core.errors import GraphtextError
from .. import limits
from ..cells import cell_text, counted, listed, quoted
from ..columns.names import split_of
from ..table import TRAIN, ReadOptions
from .decoding import TextFile, explain_os_errors
from .json_files import SAMPLE_FILES, is_json_file, text_keys, text_of, values_of

SYSTEM_FILES = {"thumbs.db", "desktop.ini", "__macosx"}
NOT_TEXT = {
    *(".bmp", ".gif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp", ".mp3", ".mp4", ".wav"),
    *(".doc", ".docx", ".odt", ".pdf", ".ppt", ".pptx", ".msg", ".gz", ".tar", ".zip"),
    *(".csv", ".tsv", ".jsonl", ".ods", ".parquet", ".xls", ".xlsx"),
}
UNLABELLED_FOLDERS = {"unlabelled", "unlabeled", "unsup"}


def _entries(folder: Path) -> list[Path]:
    with explain_os_errors(folder):
        names = sorted(path.name for path in folder.iterdir())
    shown = (name for name in names if not name.startswith((".", "~$")))
    return [folder / name for name in shown if name.lower() not in SYSTEM_FILES]


def _walk(folder: Path, ancestors: tuple[str, ...] = ()) -> Iterator[Path]:
    """Yield the files at any depth, in order of name. A link to an ancestor is not followed."""
    real = os.path.realpath(folder)
    for path in _entries(folder) if real not in ancestors else []:
        yield from _walk(path, (*ancestors, real)) if path.is_dir() else [path]


def text_files(folder: Path, notes: list[str]) -> list[Path]:
    """Return the files that can be documents, and note the others."""
    with explain_os_errors(folder):
        files = list(_walk(folder))
    skipped = [path for path in files if path.suffix.lower() in NOT_TEXT]
    names = listed((quoted(relative_name(folder, path)) for path in skipped), 3)
    if len(skipped) == len(files):
        found = f", only {names}" if skipped else ""
        raise GraphtextError(
            f"The folder {folder} has no text files{found}. "
            "Give a folder with a text file for each document, or name one table."
        )
    if skipped:
        notes.append(f"Skipped {counted(len(skipped), 'file')} that cannot be a document: {names}.")
    return [path for path in files if path.suffix.lower() not in NOT_TEXT]


def relative_name(folder: Path, path: Path) -> str:
    return cell_text(path.relative_to(folder).as_posix())


def read_documents(
    folder: Path,
    files: list[Path],
    options: ReadOptions,
    preferred: Sequence[str],
    notes: list[str],
) -> tuple[Iterator[str], tuple[str, ...]]:
    """Return each file's text, and the keys that hold it in JSON files, trying `preferred`."""
    sample, keys = list(filter(is_json_file, files)), tuple[str, ...]()
    if sample := sample[:: len(sample) // SAMPLE_FILES + 1]:
        records = list(map(values_of, sample, _contents(sample, options.encoding, [])))
        keys = text_keys(folder, records, options.text, preferred, notes)
    elif options.text:
        raise GraphtextError(
            f"{folder} is a folder of text files, so it has no column {quoted(options.text[0])}. "
            "Drop --text."
        )
    contents = zip(files, _contents(files, options.encoding, notes), strict=True)
    return (text_of(p, text, keys) if is_json_file(p) else text for p, text in contents), keys


def _contents(files: list[Path], encoding: str | None, notes: list[str]) -> Iterator[str]:
    encoding_notes: list[str] = []
    for path in files:
        with explain_os_errors(path):
            limits.check_length(str(path), path.stat().st_size // 4)  # at most 4 bytes each
        if not path.is_file():
            raise GraphtextError(f"{path} is a pipe or a device. Move it out of the folder.")
        text = TextFile.at(path, encoding, encoding_notes).read().strip()
        limits.check_length(str(path), len(text))
        yield text
    notes += encoding_notes[:1]
    if len(encoding_notes) > 1:
        notes.append(f"In all, {len(encoding_notes):,} files are not UTF-8.")


def read_folder(
    folder: Path,
    options: ReadOptions,
    preferred: Sequence[str],
    notes: list[str],
    needs_labels: bool = True,
) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """Read CLASS/FILE, or SPLIT/CLASS/FILE where the top folders are train, test and so on.

    Without `needs_labels`, a folder that holds only files is a folder of unlabelled documents.
    Return the rows, and the keys that hold the text of any JSON files.
    """
    files = text_files(folder, notes)
    with explain_os_errors(folder):
        size = sum(path.stat().st_size for path in files)
    limits.check_size(f"The folder {folder}", size, limits.MAX_BYTES)
    parts_of = {path: relative_name(folder, path).split("/") for path in files}
    top_folders = {parts[0] for parts in parts_of.values() if len(parts) > 2}
    splits = {top: split_of(top.rsplit("-", 1)[-1]) or "" for top in top_folders}
    depth = 2 if TRAIN in splits.values() else 1  # the number of folders above a document
    outside_classes = [parts for parts in parts_of.values() if len(parts) <= depth]
    is_flat = len(outside_classes) == len(files)
    if is_flat and needs_labels:
        raise GraphtextError(
            f"The folder {folder} has no folders of documents inside it. "
            "Put each class's files in a folder named after the class, or name one table."
        )
    rows, skipped = {}, []
    for path, parts in parts_of.items():
        origin = "/".join((cell_text(folder.resolve().name), *parts))
        if is_flat or (parts[0].lower() in UNLABELLED_FOLDERS and len(parts) > 1):
            rows[path] = ("", "", origin)
        elif len(parts) <= depth or (depth == 2 and not splits[parts[0]]):
            skipped.append(quoted("/".join(parts)))
        else:
            label = "" if parts[depth - 1].lower() in UNLABELLED_FOLDERS else parts[depth - 1]
            rows[path] = (label, splits[parts[0]] if depth == 2 else "", origin)
    if skipped:
        notes.append(
            f"Skipped {counted(len(skipped), 'file')} outside the class folders: "
            f"{listed(skipped, 3)}."
        )
    table = pd.DataFrame(list(rows.values()), columns=["label", "split", "origin"])
    texts, keys = read_documents(folder, list(rows), options, preferred, notes)
    table.insert(0, "text", list(texts))
    return table, keys
