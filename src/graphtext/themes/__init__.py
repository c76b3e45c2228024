"""Finding the themes of texts that have no labels: `graphtext discover`."""
