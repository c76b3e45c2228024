"""Dependency parsers: a file for each, behind `base.Parser`. `parsing` runs one on a corpus."""
