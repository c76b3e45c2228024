# MEDLINE abstracts, labelled by its indexers (Hersh et al., Joachims). For research use.
source:
  address: https://raw.githubusercontent.com/yao8839836/text_gcn/962223652e9bb164ac2d83cd09fc7b8845ce860b
  index: data/ohsumed.txt
  index_sha256: 724b8ed25eb3d99b90b86fdc4ef5e2450b386ff0ba348afe38f420cd61eccc16
  texts: data/corpus/ohsumed.txt
  texts_sha256: c117cc9f36c3c121793f85955b47fba1bbb58a8eb051c638e3611544f11f5032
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
