"""A column of dates, read in one format throughout."""

import re
import warnings
from collections.abc import Sequence

import pandas as pd
from pandas.tseries.api import guess_datetime_format

from graphtext.core.errors import GraphtextError
from graphtext.corpus.cells import quoted

YEAR_LAST = re.compile(r"\d{1,2}([-/.])\d{1,2}\1(\d{4}|\d{2})\b")
TIMES = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
MONTH_NAMES = ("%d-%b-%y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y")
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
    families = [[date_format]] if date_format else likely_formats(values[0])
    readings = [to_datetimes(values, formats) for formats in families]
    whole = [dates for dates in readings if dates.notna().all()]
    if not whole:
        row = int(max(readings, key=pd.Series.count).isna().argmax())
        expected = f"--date-format {quoted(date_format)}" if date_format else "a known format"
        raise GraphtextError(
            f"{origins[row]} has the date {quoted(values[row])}, which does not fit {expected}. "
            "Write all dates alike, and give their format, as in --date-format %d/%m/%Y."
        )
    if not whole[0].equals(whole[-1]):
        row = int((whole[0] != whole[-1]).argmax())
        first, second = (formats[0] for formats in families)
        raise GraphtextError(
            f"{origins[row]} has the date {quoted(values[row])}, which may have the day or the "
            f"month first. Say which with --date-format {first} or --date-format {second}, "
            "adding %H:%M for a time."
        )
    return whole[0]


def likely_formats(value: str) -> list[list[str]]:
    """Return the rival readings of a date, each as the formats that may be mixed in a column."""
    if found := YEAR_LAST.match(value):
        year = "%Y" if len(found[2]) == 4 else "%y"
        days = (found[1].join((*order, year)) for order in (("%d", "%m"), ("%m", "%d")))
        return [[day + time for time in TIMES] for day in days]
    count = value.partition(".")[0]
    if count.isdecimal() and len(count) in COUNT_UNITS:
        return [[COUNT_UNITS[len(count)]]]
    with warnings.catch_warnings(action="ignore"):
        guess = guess_datetime_format(value[:100])
    return [["ISO8601", *([guess] if guess else []), *MONTH_NAMES]]


def to_datetimes(values: pd.Series, formats: Sequence[str]) -> pd.Series:
    dates = pd.Series(pd.NaT, index=values.index, dtype="datetime64[us]")
    for form in formats:
        left = values[dates.isna()]
        try:
            if form in COUNT_UNITS.values():
                counts = pd.to_numeric(left, errors="coerce")
                counts = counts.where(counts.between(0, 1e5 if form == "D" else 1e13))
                counts -= EXCEL_DAYS_TO_1970 if form == "D" else 0
                found = pd.to_datetime(counts, unit=form, errors="coerce", utc=True)
            else:
                found = pd.to_datetime(left, format=form, errors="coerce", utc=True)
        except (ValueError, re.error) as error:
            raise GraphtextError(
                f"--date-format {quoted(form)} is not a date format ({error}). "
                "Write it as in %d/%m/%Y."
            ) from error
        dates = dates.fillna(found.dt.tz_localize(None).dt.as_unit("us"))
    return dates
