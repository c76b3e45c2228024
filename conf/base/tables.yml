# The tables that `graphtext reproduce` runs. docs/reproducing.md explains the keys.
# `published` quotes the two papers, in the order of `corpora`.

tensorgcn-3:
  title: "Accuracy (TensorGCN's Table 3)"
  corpora: &five {mr: MR, r8: R8, r52: R52, ohsumed: Ohsumed, 20ng: 20NG}
  seeds: 10
  corpus_seeds: {r52: 3, 20ng: 3}   # each seed takes over 2 minutes on these
  rows:
    baseline: {label: TF-IDF and a linear SVM, shows: baseline}
    textgcn: {label: "`textgcn`", params: recipe=textgcn, published: [76.74, 97.07, 93.56, 68.36, 86.34]}
    paper: {label: "`paper`", params: recipe=paper, seeds: 3, published: &tensorgcn [77.91, 98.04, 95.05, 70.11, 87.74]}
    reproduced: {label: "`reproduced`", params: recipe=reproduced, seeds: 3, since: 0.3.0, published: *tensorgcn}
    authors: {label: "`authors`", params: recipe=authors, seeds: 1}
    tuned: {label: "`tuned`", seeds: 3, since: 0.3.0}
    linear: {label: "`linear`", model: linear, seeds: 1}   # every seed gives the same model
    blend: {label: "`blend`, mpnet", model: blend, params: blend.precision=auto, seeds: 1, since: 0.3.0}
    blend-minilm:
      label: "`blend`, MiniLM"
      model: blend
      seeds: 1
      since: 0.3.0
      params: blend.precision=auto,encoder=sentence-transformers/all-MiniLM-L6-v2
    logistic: {label: TF-IDF and logistic regression, model: null, published: [74.59, 93.74, 86.95, 54.66, 83.19]}
    cnn: {label: CNN with pretrained vectors, model: null, published: [77.75, 95.71, 87.59, 58.44, 82.15]}
    lstm: {label: LSTM with pretrained vectors, model: null, published: [77.33, 96.09, 90.48, 51.10, 75.43]}
    swem: {label: SWEM, model: null, published: [76.65, 95.32, 92.94, 63.12, 85.16]}

pydocs:
  title: "The corpus of `make run`"
  corpora: {pydocs: pydocs}
  seeds: 3
  rows:
    baseline: {label: TF-IDF and a linear SVM, shows: baseline}
    reproduced: {label: "`reproduced`", params: recipe=reproduced}
    tuned: {label: "`tuned`"}
    linear: {label: "`linear`", model: linear, seeds: 1}

parsers:
  title: spaCy's parses and CoreNLP's
  corpora: {mr: MR, r8: R8, ohsumed: Ohsumed}
  since: 0.3.0
  seeds: 3
  rows:
    tuned: {label: "`tuned`, spaCy"}
    tuned-corenlp: {label: "`tuned`, CoreNLP", params: parser=corenlp, against: tuned}
    reproduced: {label: "`reproduced`, spaCy", params: recipe=reproduced}
    reproduced-corenlp: {label: "`reproduced`, CoreNLP", params: "recipe=reproduced,parser=corenlp", against: reproduced}
    edges: {label: "Syntactic edges, spaCy", params: recipe=reproduced, shows: syntactic_edges}
    edges-corenlp: {label: "Syntactic edges, CoreNLP", params: "recipe=reproduced,parser=corenlp", shows: syntactic_edges, published: [177294, 408772, 989102]}

inductive:
  title: Test documents kept out of the graphs
  corpora: *five
  since: 0.3.0
  seeds: 1
  rows:
    transductive: {label: "`tuned`, transductive"}
    inductive: {label: "`tuned`, inductive", params: transductive=false}
    linear-transductive: {label: "`linear`, transductive", model: linear}
    linear-inductive: {label: "`linear`, inductive", model: linear, params: transductive=false}

tensorgcn-4:
  title: "Each graph under `tuned`, 96 wide and without NB-SVM weights (TensorGCN's Table 4)"
  corpora: *five
  params: &wider lstm.hidden=300,model.hidden=96,model.shortcut=false
  seeds: 3
  rows: &graphs
    none: {label: No word graph, params: training.graph_weights=0}
    sequential: {label: Sequential, params: graphs=sequential, published: [76.74, 97.07, 93.56, 68.36, 86.34]}
    syntactic: {label: Syntactic, params: graphs=syntactic, published: [74.96, 95.34, 92.99, 66.58, 84.78]}
    semantic: {label: Semantic, params: graphs=semantic, published: [76.20, 95.20, 92.45, 66.26, 85.17]}
    no-semantic: {label: All but semantic, params: graphs=sequential+syntactic, published: [77.63, 97.76, 93.34, 69.17, 86.88]}
    no-syntactic: {label: All but syntactic, params: graphs=sequential+semantic, published: [77.10, 97.53, 95.29, 68.54, 87.07]}
    no-sequential: {label: All but sequential, params: graphs=syntactic+semantic, published: [77.46, 97.53, 94.86, 69.21, 86.99]}
    all: {label: All three, published: *tensorgcn}

tensorgcn-5:
  title: "Joining the graphs under `tuned`, 96 wide and without NB-SVM weights (TensorGCN's Table 5)"
  corpora: *five
  params: *wider
  seeds: 3
  rows: &joins
    merged: {label: Merged edges, params: model.merge=attention, published: [75.32, 97.49, 94.63, 69.51, 87.21]}
    intra: {label: No exchange, params: model.exchange=false, published: [76.56, 98.08, 94.98, 67.23, 87.01]}
    all: {label: TensorGCN, published: *tensorgcn}

tensorgcn-4-paper:
  title: "Each graph under `paper` (TensorGCN's Table 4)"
  corpora: *five
  params: recipe=paper
  seeds: 1
  rows: *graphs

tensorgcn-5-paper:
  title: "Joining the graphs under `paper` (TensorGCN's Table 5)"
  corpora: *five
  params: recipe=paper
  seeds: 1
  rows: *joins

tensorgcn-4-reproduced:
  title: "Each graph under `reproduced`, without averaging or a refit (TensorGCN's Table 4)"
  corpora: *five
  params: &no_averaging recipe=reproduced,lstm.hidden=300,training.learning_rate=0.002,training.averaging=0,training.monitor=accuracy,training.patience=50,training.refit=false
  seeds: 3
  corpus_seeds: {20ng: 1}
  rows: *graphs

tensorgcn-5-reproduced:
  title: "Joining the graphs under `reproduced`, without averaging or a refit (TensorGCN's Table 5)"
  corpora: *five
  params: *no_averaging
  seeds: 3
  corpus_seeds: {20ng: 1}
  rows: *joins

path:   # each row keeps the changes above it
  title: "From `paper` to `reproduced`, one change to a row"
  corpora: {r8: R8, ohsumed: Ohsumed}
  seeds: 3
  rows:
    paper: {label: "`paper`", params: recipe=paper}
    width:
      label: Width 64
      params: recipe=paper,model.hidden=64
    semantic:
      label: "The semantic graph from centred outputs, with ρ as a quantile"
      params: recipe=paper,model.hidden=64,semantic.centre=true,semantic.quantile=0.9
    scale:
      label: Scores scaled at the start
      params: recipe=paper,model.hidden=64,semantic.centre=true,semantic.quantile=0.9,model.initial_score_std=1
    activation:
      label: No last activation
      params: recipe=paper,model.hidden=64,semantic.centre=true,semantic.quantile=0.9,model.initial_score_std=1,model.last_activation=false
    start:
      label: The exchange starts as a mean
      params: recipe=paper,model.hidden=64,semantic.centre=true,semantic.quantile=0.9,model.initial_score_std=1,model.last_activation=false,model.exchange_start=identity
    rate:
      label: The exchange learns at a tenth of the rate
      params: recipe=paper,model.hidden=64,semantic.centre=true,semantic.quantile=0.9,model.initial_score_std=1,model.last_activation=false,model.exchange_start=identity,training.exchange_rate=0.1
    stopping:
      label: "Stopping on accuracy, with a patience of 50"
      params: recipe=paper,model.hidden=64,semantic.centre=true,semantic.quantile=0.9,model.initial_score_std=1,model.last_activation=false,model.exchange_start=identity,training.exchange_rate=0.1,training.monitor=accuracy,training.patience=50
    raw:
      label: Raw adjacency
      params: recipe=paper,model.hidden=64,semantic.centre=true,semantic.quantile=0.9,model.initial_score_std=1,model.last_activation=false,model.exchange_start=identity,training.exchange_rate=0.1,training.monitor=accuracy,training.patience=50,model.normalise=false
    masks:
      label: A node mask for each graph
      params: recipe=paper,model.hidden=64,semantic.centre=true,semantic.quantile=0.9,model.initial_score_std=1,model.last_activation=false,model.exchange_start=identity,training.exchange_rate=0.1,training.monitor=accuracy,training.patience=50,model.normalise=false,model.dropout_per_graph=true
    dropout: {label: Node dropout 0.8, params: *no_averaging}
    reproduced: {label: "Averaged weights and a refit, which give `reproduced`", params: recipe=reproduced, since: 0.3.0, published: [98.04, 70.11]}

tensorgcn-2:
  title: "Corpora and graphs under `paper` (TensorGCN's Table 2)"
  corpora: *five
  params: recipe=paper,training.epochs=1
  seeds: 1
  rows:
    documents: {label: Documents, shows: documents, published: [10662, 7674, 9100, 7400, 18846]}
    words: {label: Words, shows: words, published: [18764, 7688, 8892, 14157, 42757]}
    length: {label: Mean length, shows: mean_length, published: [20.39, 65.72, 69.82, 135.82, 221.26]}
    sequential: {label: Sequential edges, shows: sequential_edges, published: [1504598, 2841760, 3574162, 6867490, 22413246]}
    syntactic: {label: Syntactic edges, shows: syntactic_edges, published: [177294, 408772, 553218, 989102, 13816858]}
    semantic: {label: Semantic edges, shows: semantic_edges, published: [1660038, 6472304, 8204096, 7442388, 87431640]}

contexting-1:
  title: "Accuracy (ConTextING's Table 1)"
  corpora: *five
  params: recipe=paper
  seeds: 10
  rows:
    bert:
      label: BERT alone
      model: contexting
      params: encoder=google-bert/bert-base-uncased,contexting.variant=encoder_only
      published: [85.88, 97.26, 96.26, 68.74, 84.54]
    contexting-bert:
      label: ConTextING with BERT
      against: bert
      model: contexting
      params: encoder=google-bert/bert-base-uncased
      published: [86.01, 97.91, 96.52, 71.28, 86.19]
    gat-bert:
      label: The same with GAT
      model: contexting
      params: encoder=google-bert/bert-base-uncased,contexting.layer=gat,contexting.hidden=800
      published: [86.16, 97.96, 96.28, 71.51, 86.25]
    roberta: {label: RoBERTa alone, model: contexting, params: contexting.variant=encoder_only, published: [87.08, 97.35, 95.48, 69.86, 84.07]}
    contexting: {label: ConTextING with RoBERTa, model: contexting, against: roberta, published: [89.43, 98.13, 96.40, 72.53, 85.00]}
    gat:
      label: The same with GAT
      model: contexting
      params: contexting.layer=gat,contexting.hidden=800
      published: [89.24, 98.09, 96.15, 72.06, 84.97]
    texting: {label: TextING, model: null, published: [79.82, 98.04, 95.48, 70.42, 82.48]}
    hypergat: {label: HyperGAT, model: null, published: [77.08, 97.03, 94.55, 67.33, 84.63]}
    vgcn: {label: VGCN-BERT, model: null, published: [85.93, 97.89, 95.87, 70.19, 55.76]}

contexting-2:
  title: "20 documents a class (ConTextING's Table 2)"
  corpora: {mr: MR, ohsumed: Ohsumed}
  params: recipe=paper,split.few_shot=20,split.validation_fraction=0   # the paper trains on all 20
  seeds: 10
  rows:
    roberta: {label: RoBERTa alone, model: contexting, params: contexting.variant=encoder_only, published: [69.16, 50.51]}
    contexting: {label: ConTextING with RoBERTa, model: contexting, against: roberta, published: [73.14, 53.67]}
    textgcn: {label: TextGCN, model: null, published: [53.15, 47.24]}
    texting: {label: TextING, model: null, published: [64.43, 51.40]}

contexting-3:
  title: "Ablations (ConTextING's Table 3)"
  corpora: {r52: R52, ohsumed: Ohsumed, 20ng: 20NG}
  params: recipe=paper
  seeds: 10
  rows:
    joint: {label: ConTextING with RoBERTa, model: contexting, published: [96.4, 72.5, 85.0]}
    concat: {label: Features concatenated, model: contexting, params: contexting.variant=concat, published: [96.2, 72.4, 84.4]}
    graph-only: {label: No encoder classifier, model: contexting, params: contexting.variant=graph_only, published: [95.8, 72.2, 84.5]}
    frozen: {label: Frozen encoder, model: contexting, params: contexting.variant=frozen, published: [95.2, 66.7, 81.2]}
    frozen-tuned: {label: Tuned and then frozen, model: contexting, params: contexting.variant=frozen_tuned, published: [94.9, 68.0, 83.9]}

contexting-figure-2:   # the paper plots these, and prints no numbers
  title: "Word and sub-word graphs (ConTextING's Figure 2)"
  corpora: *five
  params: recipe=paper,contexting.variant=frozen_tuned
  seeds: 10
  rows:
    subwords: {label: Sub-words, model: contexting}
    words: {label: Whole words, model: contexting, params: subwords.units=word, against: subwords}

# ConTextING under `tuned`, cut down for a CPU. One run gives all three rows of `classifiers`.

contexting-1-minilm:
  title: "ConTextING, MiniLM, one epoch (after its Table 1)"
  corpora: *five
  params: finetuning.epochs=1
  seeds: 1
  rows: &classifiers
    encoder: {label: Encoder alone, model: contexting, shows: encoder}
    graph: {label: Graph classifier, model: contexting, shows: graph}
    contexting: {label: ConTextING, model: contexting, against: encoder}

contexting-1-openings:
  title: "ConTextING, MiniLM, one epoch, each text's first 32 tokens (after its Table 1)"
  corpora: {r8: R8, r52: R52, ohsumed: Ohsumed, 20ng: 20NG}
  params: finetuning.epochs=1,subwords.longest=32
  seeds: 1
  rows: *classifiers

contexting-banking77:   # needs PolyAI's train.csv and test.csv in ./banking77
  title: "ConTextING, MiniLM, two epochs, on banking77"
  corpora: {banking77/train.csv: banking77}
  params: test=banking77/test.csv,finetuning.epochs=2
  seeds: 1
  rows: *classifiers

contexting-2-minilm:
  title: "ConTextING, MiniLM, 20 documents a class in batches of 4 (after its Table 2)"
  corpora: {mr: MR, ohsumed: Ohsumed}
  params: split.few_shot=20,split.validation_fraction=0,finetuning.batch_size=4
  seeds: 1
  samples: 3
  rows: *classifiers

contexting-2-roberta:
  title: "ConTextING, RoBERTa, 20 documents a class in batches of 4 (after its Table 2)"
  corpora: {mr: MR, ohsumed: Ohsumed}
  params: encoder=FacebookAI/roberta-base,split.few_shot=20,split.validation_fraction=0,finetuning.batch_size=4
  seeds: 1
  samples: 5
  rows:
    encoder: {label: Encoder alone, model: contexting, shows: encoder, published: [69.16, 50.51]}
    graph: {label: Graph classifier, model: contexting, shows: graph}
    contexting: {label: ConTextING, model: contexting, against: encoder, published: [73.14, 53.67]}

contexting-3-minilm:
  title: "ConTextING's variants, MiniLM, one epoch (after its Table 3 and Figure 2)"
  corpora: {mr: MR}
  params: finetuning.epochs=1
  seeds: 1
  rows:
    <<: *classifiers
    mixed: {label: The loss on the mix, model: contexting, params: "finetuning.loss=mixed,eta=0.5", against: encoder}
    concat: {label: Features concatenated, model: contexting, params: contexting.variant=concat, against: encoder}
    graph-only: {label: No encoder classifier, model: contexting, params: contexting.variant=graph_only, against: encoder}
    frozen: {label: Frozen encoder, model: contexting, params: contexting.variant=frozen, against: encoder}
    frozen-tuned: {label: Tuned and then frozen, model: contexting, params: contexting.variant=frozen_tuned, against: encoder}
    words: {label: "The same, with whole words as nodes", model: contexting, params: "contexting.variant=frozen_tuned,subwords.units=word", against: frozen-tuned}
