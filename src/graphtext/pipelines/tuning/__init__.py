"""Trials that choose TensorGCN's sensitive settings, and the tensor that they chose."""
