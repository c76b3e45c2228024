"""Writing tables of results, with the user's own columns and in the user's format."""
