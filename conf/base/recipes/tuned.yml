# The paper's two propagation equations, with other edge weights and another optimiser.
graphs: [sequential, syntactic, semantic]
syntactic:
  weighting: ppmi
semantic:
  weighting: ppmi
  threshold: 0.5
tensor:
  layout: words
  neighbours: 100
model:
  hidden: 96
  dropout: 0.3
  hidden_dropout: 0
  slope: 0.2
  last_activation: false
  exchange: true
  shared_weights: false
  merge: null
training:
  loss: squared_hinge
  optimizer: nesterov
  learning_rate: 2      # divided by the loss's curvature
  weight_decay: 0
  epochs: 300
  patience: 30
  graph_weights: [1, 3, 8]
  refit: true
  class_weight: null
