"""TensorGCN (Liu et al., AAAI 2020): https://arxiv.org/abs/2001.05313.

`graphs/` builds the word graphs, `model.py` is the network, `train.py` trains it, `predict.py` is
the saved model, and `pipeline.py` wires them into Kedro.
"""
