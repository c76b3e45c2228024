"""Statistics of a column's values, which tell prose from classes, numbers and ids."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import regex

from ..cells import DATE, is_number_or_date

# In scripts that put no spaces between words, two letters count as a word.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
WORD = regex.compile(rf"[{UNSPACED}]{{1,2}}|[^\s{UNSPACED}]+")
LETTER = regex.compile(r"\p{L}")
CODE = regex.compile(r"[!-~]*[\d@/][!-~]*")  # ids, addresses and paths
MIN_FILLED_SHARE = 0.2


def word_count(cell: str) -> int:
    return sum(1 for word in WORD.findall(cell[:200]) if LETTER.search(word))


@dataclass(frozen=True)
class Profile:
    """Statistics of a column. Means and shares are of its filled cells."""

    rows: int
    values: Counter[str]  # by `value_key`
    words: float  # the mean number in a cell
    numeric: float  # the share of numbers and dates
    dates: float  # the share of dates
    codes: float  # the share of ids, addresses and paths

    @classmethod
    def of(cls, cells: Sequence[str]) -> "Profile":
        values = Counter(value for cell in cells if (value := value_key(cell)))

        def mean(measure: Callable[[str], int]) -> float:
            total = sum(measure(value) * count for value, count in values.items())
            return total / max(values.total(), 1)

        return cls(
            len(cells),
            values,
            words=mean(word_count),
            numeric=mean(lambda value: is_number_or_date(value.upper())),
            dates=mean(lambda value: bool(DATE.fullmatch(value.upper()))),
            codes=mean(lambda value: bool(CODE.fullmatch(value[:80]))),
        )

    @property
    def nearly_empty(self) -> bool:
        return not self.values or self.values.total() < MIN_FILLED_SHARE * self.rows

    @property
    def repeats(self) -> bool:
        """Whether at least half of the cells share their value with another, as classes do."""
        shared = sum(count for count in self.values.values() if count > 1)
        return bool(shared) and 2 * shared >= self.values.total()

    @property
    def is_prose(self) -> bool:
        return self.words >= 3


def value_key(cell: str) -> str:
    """Return a cell's start in lower case, by which values are compared."""
    return cell.strip()[:200].casefold()
