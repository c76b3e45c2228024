"""Parsing a column of dates. The order of day, month and year is never guessed."""

import re
import shlex
import warnings
from collections.abc import Sequence

import pandas as pd
from pandas.tseries.api import guess_datetime_format

from ...core.errors import GraphtextError
from ..cells import quoted

YEAR_LAST = re.compile(r"\d{1,2}([-/.])\d{1,2}\1(\d{4}|\d{2})\b")
YEAR_FIRST = re.compile(r"\d\d([-/.])\d\d?\1\d\d?\b")
CLOCKS = ("%H:%M", "%H:%M:%S", "%I:%M %p", "%I:%M:%S %p", "%H:%M:%S.%f", "%H:%M:%S %z")
TIMES = ("", *(gap + clock for gap in (" ", ", ", "T") for clock in CLOCKS))
MONTH_NAMES = (
    *(gap.join(("%d", "%b", year)) for gap in "-/ " for year in ("%y", "%Y")),
    *("%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y"),
)
# The unit of a date that is a number, by its digits: Excel's days, or Unix seconds or milliseconds.
COUNT_UNITS = {5: "D", 9: "s", 10: "s", 12: "ms", 13: "ms"}
EXCEL_DAYS_TO_1970 = 25_569


def parse_dates(cells: Sequence[str], origins: Sequence[str], date_format: str | None) -> pd.Series:
    """Return dates with no time zone. Those that had one are in UTC."""
    return read_dates(cells, origins, date_format)[1]


def read_dates(
    cells: Sequence[str], origins: Sequence[str], date_format: str | None
) -> tuple[str, pd.Series]:
    """Return the format that the dates are in, and `parse_dates`."""
    values = pd.Series([" ".join(cell.split()) for cell in cells], dtype=object)
    if (values == "").any():
        raise GraphtextError(
            f"{origins[(values == '').argmax()]} has no date. Fill it in, or drop --date."
        )
    candidates = [_with_times(date_format)] if date_format else _likely_formats(values[0])
    readings = [(formats[0], _to_datetimes(values, formats)) for formats in candidates]
    complete = [(pattern, dates) for pattern, dates in readings if dates.notna().all()]
    if not complete:
        row = max(int(dates.isna().argmax()) for _, dates in readings)
        expected = f"--date-format {quoted(date_format)}" if date_format else "a known format"
        raise GraphtextError(
            f"{origins[row]} has the date {quoted(values[row])}, which does not fit {expected}. "
            "Write all dates alike, and give their format, as in --date-format %d/%m/%Y."
        )
    dates = complete[0][1]
    if others := [other for _, other in complete if not other.equals(dates)]:
        row = int((dates != others[0]).argmax())
        choices = (f"--date-format {shlex.quote(f)} ({d[row]:%d %B %Y})" for f, d in complete)
        raise GraphtextError(
            f"{origins[row]} has the date {quoted(values[row])}, and the column does not show the "
            f"order of day, month and year. Say which with {' or '.join(choices)}."
        )
    return complete[0]


def _with_times(*days: str) -> list[str]:
    """Return these date formats, and each of them followed by each format of a time."""
    without_time = [day for day in days if "%" in day and not re.search("%[HIMSfzZpXc]", day)]
    return [*days, *(day + time for time in TIMES[1:] for day in without_time)]


def _likely_formats(value: str) -> list[list[str]]:
    """Return each way to read a date, as a list of formats that one column may mix."""
    orders: list[str] = []
    if found := YEAR_LAST.match(value):
        year = "%Y" if len(found[2]) == 4 else "%y"
        orders += (found[1].join((*order, year)) for order in (("%d", "%m"), ("%m", "%d")))
    if found := YEAR_FIRST.match(value):
        orders.append(found[1].join(("%y", "%m", "%d")))
    if orders:
        return list(map(_with_times, orders))
    count = value.partition(".")[0]
    if count.isdecimal() and len(count) in COUNT_UNITS:
        return [[COUNT_UNITS[len(count)]]]
    with warnings.catch_warnings(action="ignore"):
        guess = guess_datetime_format(value[:100]) or "ISO8601"
    if re.search("(%d.+%m|%m.+%d).+%Y", guess):  # such as "Sat 02/03/2024": try both orders
        return [[guess], [re.sub("%[dm]", lambda code: "%d" if code[0] == "%m" else "%m", guess)]]
    return [["ISO8601", guess, *_with_times(*MONTH_NAMES)]]


def _to_datetimes(values: pd.Series, formats: Sequence[str]) -> pd.Series:
    """Parse with one format after another. Stop, leaving NaT, at a value that fits none."""
    dates = pd.Series(pd.NaT, index=values.index, dtype="datetime64[us]")
    while len(remaining := values[dates.isna()]):
        pattern = next(
            (pattern for pattern in formats if _parse(remaining[:1], pattern).notna().all()), None
        )
        if pattern is None or (found := _parse(remaining, pattern)).isna().all():
            break
        dates = dates.fillna(found)
    return dates


def _parse(values: pd.Series, pattern: str) -> pd.Series:
    try:
        if pattern in COUNT_UNITS.values():
            counts = pd.to_numeric(values, errors="coerce")
            counts = counts.where(counts.between(0, 1e5 if pattern == "D" else 1e13))
            counts -= EXCEL_DAYS_TO_1970 if pattern == "D" else 0
            found = pd.to_datetime(counts, unit=pattern, errors="coerce", utc=True)
        else:
            found = pd.to_datetime(values, format=pattern, errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        raise GraphtextError(
            f"--date-format {quoted(pattern)} is not a date format ({error}). "
            "Write it as in %d/%m/%Y."
        ) from error
    return found.dt.tz_localize(None).dt.as_unit("us")
