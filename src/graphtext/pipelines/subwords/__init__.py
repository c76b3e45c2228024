"""Sub-words, and each document's graph."""
