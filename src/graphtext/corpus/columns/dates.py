"""A column of dates, read in one format throughout."""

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
# Dates as counts, by their number of digits: Excel's days, and Unix seconds or milliseconds.
COUNT_UNITS = {5: "D", 9: "s", 10: "s", 12: "ms", 13: "ms"}
EXCEL_DAYS_TO_1970 = 25_569


def parse_dates(cells: Sequence[str], origins: Sequence[str], date_format: str | None) -> pd.Series:
    """Return dates with no time zone. Those that had one are in UTC."""
    values = pd.Series([" ".join(cell.split()) for cell in cells], dtype=object)
    if (values == "").any():
        raise GraphtextError(
            f"{origins[(values == '').argmax()]} has no date. Fill it in, or drop --date."
        )
    families = [with_times(date_format)] if date_format else likely_formats(values[0])
    readings = [(formats[0], to_datetimes(values, formats)) for formats in families]
    whole = [(form, dates) for form, dates in readings if dates.notna().all()]
    if not whole:
        row = max(int(dates.isna().argmax()) for _, dates in readings)
        expected = f"--date-format {quoted(date_format)}" if date_format else "a known format"
        raise GraphtextError(
            f"{origins[row]} has the date {quoted(values[row])}, which does not fit {expected}. "
            "Write all dates alike, and give their format, as in --date-format %d/%m/%Y."
        )
    dates = whole[0][1]
    if rivals := [other for _, other in whole if not other.equals(dates)]:
        row = int((dates != rivals[0]).argmax())
        choices = (f"--date-format {shlex.quote(f)} ({d[row]:%d %B %Y})" for f, d in whole)
        raise GraphtextError(
            f"{origins[row]} has the date {quoted(values[row])}, and the column does not show the "
            f"order of day, month and year. Say which with {' or '.join(choices)}."
        )
    return dates


def with_times(*days: str) -> list[str]:
    """Return the formats with each time of day that may follow them."""
    is_bare = [day for day in days if "%" in day and not re.search("%[HIMSfzZpXc]", day)]
    return [*days, *(day + time for time in TIMES[1:] for day in is_bare)]


def likely_formats(value: str) -> list[list[str]]:
    """Return the rival readings of a date, each as the formats that may be mixed in a column."""
    orders: list[str] = []
    if found := YEAR_LAST.match(value):
        year = "%Y" if len(found[2]) == 4 else "%y"
        orders += (found[1].join((*order, year)) for order in (("%d", "%m"), ("%m", "%d")))
    if found := YEAR_FIRST.match(value):
        orders.append(found[1].join(("%y", "%m", "%d")))
    if orders:
        return list(map(with_times, orders))
    count = value.partition(".")[0]
    if count.isdecimal() and len(count) in COUNT_UNITS:
        return [[COUNT_UNITS[len(count)]]]
    with warnings.catch_warnings(action="ignore"):
        guess = guess_datetime_format(value[:100]) or "ISO8601"
    if re.search("(%d.+%m|%m.+%d).+%Y", guess):  # as after a weekday or a time
        return [[guess], [re.sub("%[dm]", lambda code: "%d" if code[0] == "%m" else "%m", guess)]]
    return [["ISO8601", guess, *with_times(*MONTH_NAMES)]]


def to_datetimes(values: pd.Series, formats: Sequence[str]) -> pd.Series:
    """Read the dates as far as the first that fits no format. The rest may be left as NaT."""
    dates = pd.Series(pd.NaT, index=values.index, dtype="datetime64[us]")
    while len(left := values[dates.isna()]):
        form = next((form for form in formats if _read(left[:1], form).notna().all()), None)
        if form is None or (found := _read(left, form)).isna().all():
            break
        dates = dates.fillna(found)
    return dates


def _read(values: pd.Series, form: str) -> pd.Series:
    try:
        if form in COUNT_UNITS.values():
            counts = pd.to_numeric(values, errors="coerce")
            counts = counts.where(counts.between(0, 1e5 if form == "D" else 1e13))
            counts -= EXCEL_DAYS_TO_1970 if form == "D" else 0
            found = pd.to_datetime(counts, unit=form, errors="coerce", utc=True)
        else:
            found = pd.to_datetime(values, format=form, errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        raise GraphtextError(
            f"--date-format {quoted(form)} is not a date format ({error}). Write it as in %d/%m/%Y."
        ) from error
    return found.dt.tz_localize(None).dt.as_unit("us")
