# The default recipe: TensorGCN with other edge weights, further inputs and another optimiser.
# This file explains every setting that a recipe holds. docs/method.md has the method.
graphs: [sequential, syntactic, semantic]   # any of these, and your own
lstm:
  hidden: 100
  enough_steps: 300         # no further epoch starts after this many steps; null is no limit
syntactic:
  weighting: ppmi           # how pair counts become weights; or ratio (the paper's), or count
  pmi_window: null          # if set, keep the edges of this window's PMI graph, as `authors` does
semantic:
  weighting: ppmi
  pmi_window: null
  threshold: 0.5            # the cosine above which two words are related (the paper's ρ)
  quantile: null            # if set, the threshold is this quantile of the cosines
  centre: false             # subtract the corpus's mean from the LSTM's outputs
tensor:
  layout: words             # or joint (the paper's), in which documents have inputs of their own
  neighbours: 100           # each word keeps this many of its strongest edges; null keeps all
  vector_weight: 1          # of the pretrained word vectors, as further inputs
  pair_weight: 1            # of pairs of neighbouring words, as further inputs
model:
  hidden: 64
  dropout: 0.3              # of whole input nodes
  dropout_per_graph: false  # whether each graph drops its own nodes
  hidden_dropout: 0         # between the layers
  last_activation: false    # whether the second layer is activated
  exchange: true            # false is intra-graph propagation only, as in the paper's Table 5
  exchange_start: xavier    # or identity; the `words` layout always starts as the identity
  shared_weights: false     # between the graphs
  merge: null               # attention, max or mean: merge the edges into one graph (Table 5)
  document_attention: true  # whether merge=attention also learns the weights of documents' edges
  shortcut: true            # add NB-SVM weights; needs the `words` layout and no last activation
  normalise: true           # false is the raw adjacency, with no self-loops; needs `joint`
  initial_score_std: null   # scale the first scores to this standard deviation; needs `joint`
training:
  loss: squared_hinge       # or cross_entropy
  optimizer: nesterov       # or adam
  learning_rate: 2          # under nesterov, it is divided by the loss's curvature
  exchange_rate: 1          # the exchange matrices' learning rate, as a multiple of the others'
  weight_decay: 0
  decay_last_layer: true    # whether weight decay reaches the second layer
  averaging: 0              # the decay of a moving average of the weights, which replaces them
  epochs: 300
  min_epochs: 1             # no earlier epoch is kept
  patience: 30              # stop after this many epochs with no better validation figure
  monitor: loss             # that figure; or accuracy
  graph_weights: null       # the word graphs' weight, or a list; null is 3 (linear tries 3 and 8)
  refit: true               # train again on the training and validation rows
  class_weight: null        # balanced weighs every class equally, in the baseline too
tuning:                     # a search from the values above; a value that you set is not tuned
  trials: 0                 # each trains once; it becomes 8 if you list values to try
  graph_weights: [0, 1, 3, 8]
  vector_weights: [0, 0.5, 1]
  neighbours: [30, 100, 300]
  thresholds: [0.5, 0.8]

# ConTextING, made practical.
encoder: sentence-transformers/all-MiniLM-L6-v2   # a Hugging Face name, or a folder
eta: auto                   # the graph classifier's share; auto chooses it on validation data
subwords:
  clean: false              # true gives the encoder text that `tokens` has cleaned
  windows: true             # read a long text in several windows; false cuts it after the first
contexting:
  dropout: 0.1
finetuning:
  epochs: 6
  fewest_steps: 100         # a small corpus gets more epochs, until it has this many steps
  patience: 2               # null never stops early
  learning_rate: null       # the encoder's; null is 2e-5 x (768 / width)², and at most 1e-4
  new_learning_rate: 1.0e-3 # of the layers above the encoder
  warmup: 0.06              # the share of the steps over which the rate rises
  decay: true               # whether it then falls linearly
  weight_decay: 0.01
  group_by_length: true     # batch documents of similar length
  loss: separate            # a loss for each classifier; mixed is one on their mix, as in the paper
  identity_start: true      # start the graph network as a pooling, and its classifier at zero
  freeze_embeddings: true   # leave the encoder's table of sub-words as it is
