"""The sequential, syntactic and semantic word graphs, and the tensor that joins them."""
