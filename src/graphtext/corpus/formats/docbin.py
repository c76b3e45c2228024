"""spaCy's `.spacy` files: the text and the `cats` of each document."""

import zlib

from ...core.errors import GraphtextError
from .. import limits
from ..cells import Grid, Row, cell_text, quoted
from .base import InputFile
from .exports import positive_cats


def read(file: InputFile) -> Grid | None:
    if file.suffix != ".spacy":
        return None
    from spacy.tokens import DocBin
    from spacy.vocab import Vocab

    name, unpacker, size = file.path.name, zlib.decompressobj(), 0
    try:
        with file.path.open("rb") as handle:
            while block := handle.read(1 << 14):
                size += len(unpacker.decompress(block))
                limits.check_size(f"{name}, unpacked,", max(size, handle.tell()), limits.MAX_BYTES)
        docs = DocBin().from_bytes(file.path.read_bytes()).get_docs(Vocab())
        cells, size = [], 0
        for doc in docs:  # a repeated word is stored once
            size += int(doc.to_array("LENGTH").sum())
            limits.check_expansion(name, size, file.path.stat().st_size)
            cells.append([cell_text(doc.text), cell_text(positive_cats(doc.cats))])
    except GraphtextError:
        raise
    except (zlib.error, ValueError, LookupError, TypeError, AssertionError) as error:
        raise GraphtextError(
            f"{name} is not a spaCy DocBin that can be read: {quoted(str(error), 200)}. "
            "It may be damaged or cut short; export it again."
        ) from error
    return Grid(name, (Row(*row) for row in enumerate(cells, 1)), ["text", "label"], "document")
