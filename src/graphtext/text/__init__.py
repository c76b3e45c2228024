"""Tokens, the vocabulary, word vectors and dependency parsers."""
