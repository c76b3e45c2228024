# Reuters-21578, in Cardoso-Cachopo's 8-class subset. For research use only.
source:
  address: https://raw.githubusercontent.com/yao8839836/text_gcn/962223652e9bb164ac2d83cd09fc7b8845ce860b
  index: data/R8.txt
  index_sha256: 4ab8362c508bf7b1c591bca4e4d72ff6e9ff7a730a94cb0a5dfddf237a7cc025
  texts: data/corpus/R8.txt
  texts_sha256: c2758703ba8b3e29162e8e9f606e9a1f032c408cd9d76380f02c8ba16422cac7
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
