"""ConTextING: an encoder joined to a graph network over each document."""
