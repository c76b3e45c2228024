# Movie reviews, labelled by Pang and Lee. For research use.
source:
  address: https://raw.githubusercontent.com/yao8839836/text_gcn/962223652e9bb164ac2d83cd09fc7b8845ce860b
  index: data/mr.txt
  index_sha256: 184c1b3b7f9695174fcf949738a661ba9d798b0e500721d0644daab4d095e134
  texts: data/corpus/mr.txt
  texts_sha256: 2ce386f81c1ebd45fd2c0d2a41e8702e78f2dbeeb88fc8f3cff680211f303689
  encoding: latin-1
parameters:
  transductive: true
  split: {score_copies: true}  # the published figures are on the whole test set
  tokens:
    cleaning: paper
    drop_stop_words: false
    min_count: 1
recipes:
  paper:
    eta: 0.9
  authors: {sequential: {window: 7}, syntactic: {pmi_window: 7}, semantic: {pmi_window: 7}}
  reproduced:   # chosen on validation documents
    model: {dropout: 0.9, hidden_dropout: 0.8}
    training: {patience: 100, averaging: 0.98}
