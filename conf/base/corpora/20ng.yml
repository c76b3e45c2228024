# Lang's 20 Newsgroups, in Rennie's split by date. For research use.
source:
  address: https://raw.githubusercontent.com/yao8839836/text_gcn/962223652e9bb164ac2d83cd09fc7b8845ce860b
  index: data/20ng.txt
  index_sha256: 5ec2cc32d698f77f64abe8f9d6e2578b623d85a837d9f04b8387dfee7da83839
  texts: data/corpus/20ng.txt
  texts_sha256: e56bbbaadc1283e4020d38dff5160381d93da04e68571b8bd0b70c47da9544b2
  encoding: latin-1
parameters:
  transductive: true
  split: {score_copies: true}  # the published figures are on the whole test set
  tokens:
    cleaning: paper
    drop_stop_words: true
    min_count: 5
recipes:
  authors: {sequential: {window: 7}, syntactic: {pmi_window: 7}, semantic: {pmi_window: 7}}
  reproduced:   # chosen on validation documents
    model: {normalise: true, initial_score_std: 0.03, dropout: 0.9, hidden_dropout: 0.9}
    training: {graph_weights: [3]}
