"""What a column's values look like: prose, classes, figures or nothing much."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import regex

from ..cells import DATE, is_figure

# In scripts that put no spaces between words, two letters count as a word.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
WORD = regex.compile(rf"[{UNSPACED}]{{1,2}}|[^\s{UNSPACED}]+")
LETTER = regex.compile(r"\p{L}")
CODE = regex.compile(r"[!-~]*[\d@/][!-~]*")  # ids, addresses and paths
NEARLY_EMPTY = 0.2


def word_count(cell: str) -> int:
    return sum(1 for word in WORD.findall(cell[:200]) if LETTER.search(word))


@dataclass(frozen=True)
class Profile:
    """A column's values, cut short and in lower case. Shares are of the filled cells."""

    rows: int
    values: Counter[str]
    words: float
    figures: float
    dates: float
    codes: float

    @classmethod
    def of(cls, cells: Sequence[str]) -> "Profile":
        values = Counter(value for cell in cells if (value := value_key(cell)))
        filled = max(values.total(), 1)
        return cls(
            len(cells),
            values,
            words=sum(word_count(value) * count for value, count in values.items()) / filled,
            figures=sum(n for value, n in values.items() if is_figure(value.upper())) / filled,
            dates=sum(n for value, n in values.items() if DATE.fullmatch(value.upper())) / filled,
            codes=sum(n for value, n in values.items() if CODE.fullmatch(value[:80])) / filled,
        )

    @property
    def nearly_empty(self) -> bool:
        return not self.values or self.values.total() < NEARLY_EMPTY * self.rows

    @property
    def repeats(self) -> bool:
        """Whether at least half of the cells share their value with another, as classes do."""
        shared = sum(count for count in self.values.values() if count > 1)
        return bool(shared) and 2 * shared >= self.values.total()

    @property
    def is_prose(self) -> bool:
        return self.words >= 3


def value_key(cell: str) -> str:
    return cell.strip()[:200].casefold()
