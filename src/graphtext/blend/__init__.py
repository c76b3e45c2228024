"""The blend: the linear model, mixed with a classifier over a frozen encoder's embeddings."""
