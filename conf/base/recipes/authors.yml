# What the last version of the authors' code (github.com/THUMLP/TensorGCN) does, unlike their paper.
extends: paper
syntactic:
  weighting: count
  pmi_window: 20        # as sequential.window. corpora/ sets all three to that code's 7
semantic:
  weighting: count
  pmi_window: 20
model:
  normalise: false
  dropout: 0.9
  hidden_dropout: 0.9
  dropout_per_graph: true
training:
  learning_rate: 0.0002
  weight_decay: 1.0e-6
  decay_last_layer: false
  min_epochs: 902       # it counts from 0, and keeps an epoch above 900
  patience: 1000        # it never stops early
