"""The head over the embeddings, and its mix with TensorGCN."""
