# Reuters-21578, in Cardoso-Cachopo's 52-class subset. For research use only.
source:
  address: https://raw.githubusercontent.com/yao8839836/text_gcn/962223652e9bb164ac2d83cd09fc7b8845ce860b
  index: data/R52.txt
  index_sha256: dd0c08ca54cb51be909f309525643fdc235efecf674a91d854306b939badd239
  texts: data/corpus/R52.txt
  texts_sha256: 926453a3a242f0fe61a1a99ab1d3e4e193daf3bc926f3b61b9fc77718c137efc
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
