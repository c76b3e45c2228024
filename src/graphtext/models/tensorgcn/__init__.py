"""TensorGCN (Liu et al., 2020). Start with `network`, which has the paper's equations."""
