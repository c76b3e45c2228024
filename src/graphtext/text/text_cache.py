"""A stage's cache of results for each text, such as parses or embeddings.

Each finished shard is one Parquet file, whose `key` column holds the texts' hashes.
"""

from collections.abc import Iterable, Iterator
from hashlib import blake2b

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ..core.checkpoints import current_cache
from ..core.files import atomic

SUFFIX = ".v1.parquet"  # files of another format version are ignored

KEY = pa.binary(16)


def key_of(text: str) -> bytes:
    return blake2b(text.encode(errors="surrogatepass"), digest_size=KEY.byte_width).digest()


def find(keys: Iterable[bytes], schema: pa.Schema) -> Iterator[pa.Table]:
    """Yield the cached rows with these keys. A damaged shard is deleted, to be computed again."""
    cache = current_cache()
    if cache is None or not cache.reuse:
        return
    wanted = set(keys)
    for file in sorted(cache.folder.glob(f"*{SUFFIX}")):
        try:
            with pq.ParquetFile(file, page_checksum_verification=True) as shard:
                is_wanted = [key in wanted for key in shard.read(["key"])["key"].to_pylist()]
                found = pc.filter(shard.read().cast(schema), is_wanted) if any(is_wanted) else None
        except (OSError, pa.ArrowInvalid):
            file.unlink(missing_ok=True)
        else:
            if found is not None:
                yield found


def keep(shard: pa.Table) -> None:
    """Add a shard to the running stage's cache, if it has one."""
    cache = current_cache()
    if cache is not None and len(shard):
        name = blake2b(b"".join(shard["key"].to_pylist()), digest_size=16).hexdigest()
        with atomic(cache.folder / f"{name}{SUFFIX}") as partial:
            pq.write_table(shard, partial, compression="zstd", write_page_checksum=True)
