"""The error that users can act on."""

from collections.abc import Iterable
from difflib import get_close_matches


class GraphtextError(ValueError):
    """A problem with the input or the set-up, which the user can fix. It is a `ValueError`.

    The message gives the cause and the fix. The command line prints it without a traceback.

    Examples:
        >>> import graphtext
        >>> try:
        ...     graphtext.load("model", device="gpu")
        ... except graphtext.GraphtextError as error:
        ...     print(error)
        There is no device 'gpu'. Use auto, cpu, cuda or cuda:N.
    """


def suggest(wrong: str, choices: Iterable[str]) -> str:
    """Return a sentence that names the choice closest to `wrong`, or lists all if none is close."""
    choices = list(choices)
    close = get_close_matches(wrong.lower(), choices, n=1)
    return f"Did you mean '{close[0]}'?" if close else f"Choose from: {', '.join(choices)}."
