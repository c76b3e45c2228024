"""The blend: the linear model, mixed with kernel ridge regression over sentence embeddings.

- `embedding.py` embeds the corpus with a frozen encoder. It runs in ONNX Runtime (`converted.py`),
  or in torch (`sentences.py`).
- `graphtext.models.kernel_ridge` is the *head*, the classifier over those embeddings.
- `model.py` chooses the weight of the head against the linear model.
- `few_labels/` also learns from unlabelled documents, by graph-based self-training.
- `predict.py` is the saved model, and `pipeline.py` wires the stages into Kedro.
"""
