# TensorGCN with other edge weights, further inputs and another optimiser. See docs/method.md.
graphs: [sequential, syntactic, semantic]
lstm:
  hidden: 100
  enough_steps: 300     # no epoch starts after this many
syntactic:
  weighting: ppmi
semantic:
  weighting: ppmi
  threshold: 0.5
tensor:
  layout: words
  neighbours: 100
  vector_weight: 1
  pair_weight: 1
model:
  hidden: 64
  dropout: 0.3
  hidden_dropout: 0
  last_activation: false
  exchange: true
  shared_weights: false
  merge: null
  shortcut: true
training:
  loss: squared_hinge
  optimizer: nesterov
  learning_rate: 2      # divided by the loss's curvature
  weight_decay: 0
  epochs: 300
  patience: 30
  graph_weights: null   # 3; the linear model, which trains in seconds, tries 3 and 8
  refit: true
  class_weight: null
tuning:                 # starts from the values above. One that you set yourself is not tuned
  trials: 0             # 8, once you list values to try
  graph_weights: [0, 1, 3, 8]
  vector_weights: [0, 0.5, 1]
  neighbours: [30, 100, 300]
  thresholds: [0.5, 0.8]

# ConTextING, made practical.
encoder: sentence-transformers/all-MiniLM-L6-v2
eta: auto
subwords:
  clean: false
contexting:
  dropout: 0.1
finetuning:
  epochs: 6
  fewest_steps: 100
  patience: 2
  learning_rate: null   # null follows the encoder's width
  new_learning_rate: 1.0e-3
  warmup: 0.06
  decay: true
  weight_decay: 0.01
  group_by_length: true
  loss: separate        # the encoder trains exactly as it would alone
  identity_start: true
  freeze_embeddings: true
