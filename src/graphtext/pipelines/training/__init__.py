"""The training of TensorGCN or the linear model."""
