"""Text as model input: tokens, the vocabulary, word vectors, dependency parsers and encoders."""
