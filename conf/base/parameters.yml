# Each parameter is explained in docs/configuration.md or docs/contexting.md. The models' own are in recipes/.

corpus: pydocs        # a name in corpora/, or the path of your data
test: null            # the path of a test set
out_of_scope: null    # the path of example texts that belong to no class
recipe: tuned         # a name in recipes/
language: en          # an ISO 639 code; languages.yml has what it changes
seed: 0
seeds: 1
device: auto
executor: local       # or ray
ray:
  address: null       # of a running cluster; null is RAY_ADDRESS
  cpus: 1             # that each shard reserves
transductive: false   # true lets test documents, without their labels, join the graphs
refit_on_all: true    # if we made the test split: score, then train on it too
reuse: true
intermediates: null   # an address such as s3://bucket/folder, in place of data/
from_run: null        # a finished run's id, or last: its datasets, for notebooks and your pipelines
model_kinds: {}       # models of your own: a name, and the import path of its ModelKind

predict:
  model: null         # a folder, runs:/ID/model or models:/NAME/1; null is the last one trained
  input: null
  output: null        # null is data/07_model_output/labelled_texts.csv
  top_k: 1
  probabilities: false
  min_confidence: 0
  precision: null
  reject_unknown: false

read:
  text: []
  label: null
  split: null
  date: null
  group: null
  sheet: null
  separator: null
  encoding: null
  header: null
  date_format: null
  label_files: []     # as --labels
  classes: null       # as --classes
  task: null          # single or multi; null follows the labels
  label_separator: null

split:
  seed: 0
  test_fraction: 0.2
  validation_fraction: 0.1
  few_shot: null      # at most this many labelled documents a class
  cross_validate: auto  # for the blend: true holds no label out; auto does so if they are few

tokens:
  cleaning: unicode
  drop_stop_words: false
  min_count: null     # null follows the corpus's size

parser: spacy         # a name in `parsers`, or an import path
parsing:
  model: en_core_web_sm   # spaCy's
  folder: null            # of Stanza's models; null downloads them
  server: null            # CoreNLP's address; null starts one
  timeout: 60             # seconds for one request to it
  conllu: []              # your own parses: files or folders
  language: null          # null follows `language`
  device: null            # null follows `device`
  most_failures: 0.05     # of the documents
parsers:
  spacy: graphtext.text.parsers.spacy_parser.SpacyParser
  stanza: graphtext.text.parsers.stanza_parser.StanzaParser
  corenlp: graphtext.text.parsers.corenlp_parser.CoreNlpParser
  conllu: graphtext.text.parsers.conllu_parser.ConlluParser

vectors: en_core_web_lg   # a spaCy model, a GloVe, word2vec or fastText file, or null
lstm:
  epochs: 4
  precision: auto         # bfloat16 on a CPU that has it; or float32

sequential:
  window: 20
semantic:
  segment: 256

builders:
  sequential: graphtext.tensorgcn.graphs.sequential.sequential_graph
  syntactic: graphtext.tensorgcn.graphs.syntactic.syntactic_graph
  semantic: graphtext.tensorgcn.graphs.nodes.mine_semantic_graph
options: {}           # settings of your own builders, by graph name

blend:
  encoder: sentence-transformers/all-mpnet-base-v2
  longest: 256
  precision: auto     # int8 on a CPU, where it agrees with float32 on your texts
  weight: auto        # the encoder's share of the scores
  landmarks: 8192
  neighbours: 10      # of each document in the document graph; 0 is no graph

document_graphs:
  window: 3
subwords:
  units: subword      # or word
  longest: null       # null is all that the encoder can read
contexting:
  variant: joint
  layer: gated        # gat, gcn, sage, or an import path
  steps: 2
  hidden: null        # null is the encoder's width
finetuning:
  batch_size: 32
  batch_tokens: 2048  # a larger batch is accumulated in parts
  precision: auto
  checkpoint_seconds: 120
