"""Users' text, made safe to show."""

import re

# Terminal controls, line breaks, marks that reverse the direction of text, and what XML forbids.
CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\u2028-\u202e\u2066-\u2069\ufffe\uffff]")


def printable(text: str) -> str:
    """Return text that a terminal shows on one line and does not act on."""
    return CONTROL.sub(lambda found: ascii(found.group())[1:-1], text)


def printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))
