# TensorGCN with the settings of Liu et al. (2020).
graphs: [sequential, syntactic, semantic]
lstm:
  hidden: 300
syntactic:
  weighting: ratio
semantic:
  weighting: ratio
  threshold: 0.05       # the paper gives none; this is its authors' code's
tensor:
  layout: joint
  neighbours: null
model:
  hidden: 200
  dropout: 0.5
  hidden_dropout: 0.5
  last_activation: true
  exchange: true
  shared_weights: false
  merge: null
training:
  loss: cross_entropy
  optimizer: adam
  learning_rate: 0.002
  weight_decay: 5.0e-6
  epochs: 1000
  monitor: loss
  patience: 10
  graph_weights: [1]
  refit: false
  class_weight: null

# ConTextING with its paper's settings. corpora/mr.yml has that corpus's own eta.
encoder: FacebookAI/roberta-base
eta: 0.3
subwords:
  clean: true
  windows: false
contexting:
  dropout: 0.5
finetuning:
  epochs: 80
  fewest_steps: 0
  patience: null
  learning_rate: 1.0e-5
  new_learning_rate: 1.0e-5
  warmup: 0
  decay: false
  weight_decay: 0
  group_by_length: false
  loss: mixed
  identity_start: false
  freeze_embeddings: false
