# TextGCN (Yao et al., 2019): the sequential graph alone.
extends: paper
graphs: [sequential]
model:
  last_activation: false
training:
  learning_rate: 0.02
  weight_decay: 0
