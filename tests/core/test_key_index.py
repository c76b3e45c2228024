import numpy as np
import pytest

from graphtext.core.key_index import KeyIndex, representatives


@pytest.mark.parametrize("width", [1, 2])
@pytest.mark.parametrize("count", [0, 1, 7, 5000])
def test_it_finds_what_a_dictionary_finds(width, count):
    random = np.random.default_rng(count)
    parts = np.append(random.integers(2**64, size=4000 // width**5, dtype=np.uint64), np.uint64(0))
    keys = random.permutation(np.unique(random.choice(parts, (count, width)), axis=0))
    asked = np.concatenate([random.choice(parts, (3000, width)), keys, keys * np.uint64(0)])
    plain = {key: position for position, key in enumerate(map(tuple, keys.tolist()))}
    assert KeyIndex(keys).find(asked).tolist() == [plain.get(tuple(k), -1) for k in asked.tolist()]


def test_equal_keys_nearly_all_share_a_representative():
    random = np.random.default_rng(0)
    keys = random.choice(random.integers(2**64, size=30, dtype=np.uint64), (20_000, 2))
    found = representatives(keys)
    assert (keys[found] == keys).all()
    assert (found[found] == found).all()
    assert 900 <= len(set(found)) < 1800
