"""A linear model over TensorGCN's word graphs, which trains in seconds.

It follows SGC (Wu et al., 2019: https://arxiv.org/abs/1902.07153), a graph network without
activations, and NB-SVM (Wang and Manning, 2012: https://aclanthology.org/P12-2018).
"""
