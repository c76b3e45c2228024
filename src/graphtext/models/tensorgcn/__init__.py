"""TensorGCN (Liu et al., 2020). Read `layers` for equations 7 and 8, then `paper` or `folding`."""
