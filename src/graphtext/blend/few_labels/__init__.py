"""The blend for few labels: self-training through a nearest-neighbour graph of the documents.

1. The *teacher* (`teacher.py`) is an ensemble of three ridge regressions: on the embeddings, on the
   embeddings smoothed over the graph, and on TF-IDF (`word_ridge.py`).
2. It gives pseudo-labels to the unlabelled documents.
3. The *student* (`student.py`), a kernel ridge head on the plain embeddings, is trained on the
   labels and the pseudo-labels. So prediction needs no graph.

`train.py` runs these steps, and `cross_validation.py` scores them without holding any label out.
"""
