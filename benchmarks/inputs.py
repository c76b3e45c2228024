"""Read a corpus in the same way as a run does."""

from pathlib import Path

import pandas as pd

from graphtext.platform.config.loader import ConfigLoader
from graphtext.platform.corpus_dataset import CorpusDataset


def corpus_rows(loader: ConfigLoader, downloads: Path) -> pd.DataFrame:
    source = {
        name: loader["catalog"]["corpus"][name] for name in ("corpus", "test", "read", "built_in")
    }
    return CorpusDataset(path=str(downloads), **source).load().rows
