# The defaults of every run. The settings that differ between recipes are in recipes/.
# Override any of them in conf/local/parameters.yml, or with --params name=value,name=value.

corpus: pydocs        # a name in corpora/, or the path or address of your data
test: null            # the path of a test set
out_of_scope: null    # the path of example texts that belong to no class
recipe: tuned         # a name in recipes/
language: en          # an ISO 639 code; languages.yml has what it changes
seed: 0
seeds: 1              # train this many times over the same graphs; the first model is saved
device: auto          # cpu, cuda or cuda:N; auto takes a GPU if there is one
executor: local       # or ray
ray:
  address: null       # of a running cluster; null is RAY_ADDRESS
  cpus: 1             # that each shard reserves
transductive: false   # true lets test documents, without their labels, join the graphs
refit_on_all: true    # if graphtext made the test split: score, then train on the test rows too
reuse: true           # false computes every stage again, and reads no cache
intermediates: null   # an address such as s3://bucket/folder, for the datasets
from_run: null        # a finished run's id, or last: its datasets, for notebooks and your pipelines
model_kinds: {}       # models of your own: a name, and the import path of its ModelKind

predict:              # the `predict` pipeline; the last five are `graphtext predict`'s flags
  model: null         # a folder, runs:/ID/model or models:/NAME/1; null is the last one trained
  input: null         # the file to label
  links: null         # the links of its rows
  output: null        # null is data/07_model_output/labelled_texts.csv
  top_k: 1
  probabilities: false
  min_confidence: 0
  precision: null
  reject_unknown: false

discover:             # the `discover` pipeline
  themes: null        # how many; null follows the number of texts
  against: null       # an earlier file, to say which themes changed since

read:                 # `graphtext train --help` explains these, as the flags of the same names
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
  label_files: []     # --labels
  classes: null
  task: null          # single or multi; null follows the labels
  label_separator: null
  unlabelled: []
  keep_labels: []     # --keep-label
  rename: []
  more_files: []      # the files after the first, in `graphtext train a.csv b.csv`
  links: null
  id: null
  link_types: []      # the types of link to use; empty is all
  columns: []         # --column

split:
  seed: 0                   # chooses the splits and the few-shot sample
  test_fraction: 0.2        # used only if the data gives no test set
  validation_fraction: 0.1  # of the training rows; with 0, confidence is too high
  few_shot: null            # at most this many labelled documents a class, validation included
  cross_validate: auto      # for the blend: true holds no label out; auto does so if they are few
  score_copies: false       # true also scores the test rows that copy training rows, as papers do

tokens:
  cleaning: unicode         # or pairs (of characters), turkic (I is ı) or paper (the benchmarks')
  drop_stop_words: false    # the papers' 179 English stop words
  # Drop words with fewer uses; null is 1, plus 1 at 0.5, 2, 4 and 8 million tokens. Words that may
  # be one text's secret go too, unless you set it to 1, or set it with `cleaning: paper`.
  min_count: null
  language: null            # whose everyday words are no secret; null follows `language`

# TensorGCN's graphs

parser: spacy               # a name in `parsers`, or an import path
parsing:
  model: en_core_web_sm     # spaCy: a model's name or folder
  folder: null              # Stanza: a folder with resources.json; null downloads the models
  device: null              # Stanza: null follows `device`
  server: null              # CoreNLP: a running server's address; null starts one
  timeout: 60               # CoreNLP: seconds for one text
  conllu: []                # your own parses: files or folders
  language: null            # the parser's own code, such as zh-hant; null follows `language`
  most_failures: 0.05       # the share of documents that may fail to parse
parsers:
  spacy: graphtext.text.parsers.spacy_parser.SpacyParser
  stanza: graphtext.text.parsers.stanza_parser.StanzaParser
  corenlp: graphtext.text.parsers.corenlp_parser.CoreNlpParser
  conllu: graphtext.text.parsers.conllu_parser.ConlluParser

vectors: en_core_web_lg     # a spaCy model, a GloVe, word2vec or fastText file, or null
lstm:
  epochs: 4                 # the one with the best validation accuracy is kept
  precision: auto           # bfloat16 on a CPU that has it; or float32

sequential:
  window: 20                # tokens in each window that PMI counts
semantic:
  segment: 256              # longer documents are mined in segments of this many tokens

builders:                   # the function that builds each graph
  sequential: graphtext.tensorgcn.graphs.sequential.sequential_graph
  syntactic: graphtext.tensorgcn.graphs.syntactic.syntactic_graph
  semantic: graphtext.tensorgcn.graphs.nodes.mine_semantic_graph
options: {}                 # settings of your own builders, by graph name

# The blend

blend:
  encoder: sentence-transformers/all-mpnet-base-v2    # `encoder` and --encoder set this too
  longest: 256        # the most tokens that the encoder reads at once; a longer text is split
  precision: auto     # int8 on a CPU if it agrees with float32 on your texts; or int8, or float32
  weight: auto        # the encoder's share of the scores, from 0 to 1
  landmarks: 8192     # embeddings that the head keeps; training takes 16 bytes times their square
  neighbours: 10      # of each document in the document graph; 0 is no graph

# ConTextING

document_graphs:
  window: 3           # tokens in each window that PMI counts
subwords:
  units: subword      # the graphs' nodes; or word, as in the paper's Figure 2
  longest: null       # cut documents to this many tokens; null is 4,096
contexting:
  variant: joint      # or concat, graph_only, frozen, frozen_tuned, encoder_only
  layer: gated        # or gat, gcn, sage, or an import path
  steps: 2            # of message passing
  hidden: null        # null is the encoder's width
finetuning:
  batch_size: 32
  batch_tokens: 2048  # a larger batch is accumulated in parts; lower it to save memory
  precision: auto     # bfloat16 where the hardware has it; or bfloat16, or float32
  checkpoint_seconds: 120   # a killed run resumes from its last checkpoint
