"""Tables of results, written in the user's own columns and formats."""
