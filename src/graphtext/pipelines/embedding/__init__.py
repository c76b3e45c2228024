"""Each text's sentence embedding."""
