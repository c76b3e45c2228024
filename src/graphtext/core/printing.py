"""Escaping users' text so that it is safe to print."""

import re

# Terminal controls, line breaks, marks that reverse the direction of text, and what XML forbids.
CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\u2028-\u202e\u2066-\u2069\ufffe\uffff]")


def printable(text: str) -> str:
    """Replace control characters and line breaks by escapes such as `\\x1b`."""
    return CONTROL.sub(lambda found: ascii(found.group())[1:-1], text)


def printable_lines(text: str) -> str:
    """Like `printable`, but keep the newlines."""
    return "\n".join(map(printable, text.split("\n")))
