"""TensorGCN's training."""
