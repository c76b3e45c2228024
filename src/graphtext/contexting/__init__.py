"""ConTextING (Huang et al., COLING 2022): https://aclanthology.org/2022.coling-1.100.

In the order of the data's flow:

- `inputs.py` tokenises the corpus, and `graph.py` builds each document's graph.
- `model.py` is the network, and `layers.py` its message-passing layers.
- `train.py` trains it for each seed, with the training loop of `loop.py`.
- `predict.py` is the saved model.
- `pipeline.py` wires the stages into Kedro.
"""
