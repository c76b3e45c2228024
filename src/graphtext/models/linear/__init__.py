"""A linear classifier whose word weights are smoothed over a word graph. It has no hidden layer."""
