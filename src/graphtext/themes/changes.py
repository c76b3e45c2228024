"""Which themes are new, grew or shrank between two files.

The themes are found in both files together, with no regard to a text's file. So Fisher's exact test
of a theme's two shares is valid, and Bonferroni's correction covers all the themes.
"""

from typing import Any

from scipy.stats import fisher_exact

FALSE_ALARMS = 0.05  # the chance of reporting any change, if there is none
NEW_RATIO = 10  # a theme is new if its share is at least this many times its earlier one
NEW, GREW, SHRANK = "new", "grew", "shrank"


def find_changes(broad: list[dict[str, Any]], rows: int, old_rows: int) -> list[dict[str, Any]]:
    """Return the changes beyond chance: the new themes first, and then the clearest.

    `broad` is as in `describe_themes`. A broad theme is listed only if no part of it explains it.
    """
    tests = sum(1 + len(parent["themes"]) for parent in broad)

    def change(theme: dict[str, Any]) -> list[dict[str, Any]]:
        now, before = theme["rows"], theme["old_rows"]
        p_value = fisher_exact([[now, rows - now], [before, old_rows - before]]).pvalue
        if p_value * tests > FALSE_ALARMS:
            return []
        share, old_share = now / rows, before / old_rows
        kind = NEW if share >= NEW_RATIO * old_share else GREW if share > old_share else SHRANK
        shares = {"share": share, "old_share": old_share, "p_value": float(p_value)}
        return [{"change": kind, "name": theme["name"], "rows": now, "old_rows": before, **shares}]

    changes = []
    for parent in broad:
        parts = [found for theme in parent["themes"] for found in change(theme)]
        changes += parts or change(parent)
    order = NEW, GREW, SHRANK
    return sorted(changes, key=lambda found: (order.index(found["change"]), found["p_value"]))
