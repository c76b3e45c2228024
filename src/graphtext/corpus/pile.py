"""Reading a corpus for its texts alone. Any labels are just more of the user's columns."""

from collections.abc import Callable
from dataclasses import replace

import pandas as pd

from .cells import listed, quoted
from .labels.files import LabelFiles
from .reading import read_frame
from .sources import as_corpus
from .table import Corpus, ReadOptions
from .unlabelled import IGNORED_LABEL


def read_pile(read: Callable[[ReadOptions, LabelFiles], Corpus], options: ReadOptions) -> Corpus:
    """Call `read` with only the options that concern the texts."""
    kept = ("text", "sheet", "separator", "encoding", "header", "more_files")
    for_texts = ReadOptions(**{name: getattr(options, name) for name in kept})
    corpus = read(for_texts, LabelFiles(ignores_labels=True))
    if corpus.cells is None:
        return corpus
    notes = [note for note in corpus.notes if IGNORED_LABEL not in note]
    if corpus.other_columns and not options.text:
        columns = listed(map(quoted, corpus.text_columns))
        notes.append(f"The text is in {columns}. Choose other columns with --text.")
    cells = corpus.cells.drop(columns=IGNORED_LABEL, errors="ignore")
    return replace(corpus, cells=cells, label_column=None, notes=notes)


def as_pile(loaded: object, options: ReadOptions) -> Corpus:
    """Like `as_corpus`, for the catalog's `pile`."""
    if not isinstance(loaded, pd.DataFrame):
        return as_corpus(loaded, options, None)
    return read_pile(lambda kept, files: read_frame(loaded, "corpus", kept, labels=files), options)
