"""ConTextING (Huang et al., COLING 2022): https://aclanthology.org/2022.coling-1.100.

`graph.py` builds each document's graph, `model.py` is the network, `train.py` trains it,
`predict.py` is the saved model, and `pipeline.py` wires them into Kedro.
"""
