"""Dependency parsers. Each implements `base.Parser`, and `parsing.py` runs one over a corpus."""
