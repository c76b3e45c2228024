"""The error that users can act on."""

from collections.abc import Iterable
from difflib import get_close_matches


class GraphtextError(ValueError):
    """A problem with the input or the set-up. The message gives the cause and the fix.

    The command line prints it without a traceback, so it has to stand alone.
    """


def suggest(wrong: str, choices: Iterable[str]) -> str:
    """Return a sentence that names the likeliest choice, or lists them all."""
    choices = list(choices)
    close = get_close_matches(wrong.lower(), choices, n=1)
    return f"Did you mean '{close[0]}'?" if close else f"Choose from: {', '.join(choices)}."
