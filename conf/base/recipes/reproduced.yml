# The paper's network, with the changes that make it train. docs/method.md explains each.
extends: paper
lstm:
  hidden: 100
semantic:
  centre: true
  quantile: 0.9
model:
  hidden: 64
  normalise: false
  initial_score_std: 1
  last_activation: false
  exchange_start: identity
  dropout: 0.8
  dropout_per_graph: true
  document_attention: false   # read only with merge: attention
training:
  exchange_rate: 0.1
  learning_rate: 0.005
  averaging: 0.95
  patience: 30
  refit: true
