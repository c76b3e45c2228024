# Where each stage's output is stored. The types in graphtext.platform.datasets are versioned: each
# save writes a new folder FILEPATH/VERSION/, atomically. You can replace any entry with one of
# Kedro's own dataset types, here or in conf/local. See docs/extending.md.

# The parameters `corpus` and `read` say which file to read, and which of its columns.

corpus:
  type: graphtext.platform.corpus_dataset.CorpusDataset
  path: data/01_raw
  metadata: {kedro-viz: {layer: raw}}

texts:
  type: graphtext.platform.datasets.TableDataset
  filepath: data/02_intermediate/texts
  metadata: {kedro-viz: {layer: intermediate}}

training_labels:
  type: graphtext.platform.datasets.TableDataset
  filepath: data/02_intermediate/training_labels
  metadata: {kedro-viz: {layer: intermediate}}

answers:
  type: graphtext.platform.datasets.TableDataset
  filepath: data/02_intermediate/answers
  metadata: {kedro-viz: {layer: intermediate}}

corpus_summary:
  type: graphtext.platform.datasets.JsonDataset
  filepath: data/02_intermediate/corpus_summary
  metadata: {kedro-viz: {layer: intermediate}}

tokens:
  type: graphtext.platform.datasets.RecordDataset
  record: graphtext.text.vocabulary.Tokens
  filepath: data/03_primary/tokens
  metadata: {kedro-viz: {layer: primary}}

dependencies:
  type: graphtext.platform.datasets.TableDataset
  filepath: data/03_primary/dependencies
  metadata: {kedro-viz: {layer: primary}}

parse_summary:
  type: graphtext.platform.datasets.JsonDataset
  filepath: data/03_primary/parse_summary
  metadata: {kedro-viz: {layer: primary}}

word_vectors:
  type: graphtext.platform.datasets.RecordDataset
  record: numpy.ndarray
  filepath: data/04_feature/word_vectors
  metadata: {kedro-viz: {layer: feature}}

vector_summary:
  type: graphtext.platform.datasets.JsonDataset
  filepath: data/04_feature/vector_summary
  metadata: {kedro-viz: {layer: feature}}

lstm:
  type: graphtext.platform.datasets.RecordDataset
  record: graphtext.tensorgcn.graphs.trained_lstm.TrainedLstm
  filepath: data/04_feature/lstm
  metadata: {kedro-viz: {layer: feature}}

lstm_history:
  type: graphtext.platform.datasets.JsonDataset
  filepath: data/04_feature/lstm_history
  metadata: {kedro-viz: {layer: feature}}

"{name}_graph":
  type: graphtext.platform.datasets.RecordDataset
  record: graphtext.tensorgcn.graphs.word_graph.WordGraph
  filepath: data/04_feature/{name}_graph
  metadata: {kedro-viz: {layer: feature}}

tuning:
  type: graphtext.platform.datasets.RecordDataset
  record: graphtext.tensorgcn.tuning.Tuning
  filepath: data/05_model_input/tuning
  metadata: {kedro-viz: {layer: model_input}}

tensor:
  type: graphtext.platform.datasets.RecordDataset
  record: graphtext.tensorgcn.graphs.tensor.GraphTensor
  filepath: data/05_model_input/tensor
  metadata: {kedro-viz: {layer: model_input}}

graph_summary:
  type: graphtext.platform.datasets.JsonDataset
  filepath: data/05_model_input/graph_summary
  metadata: {kedro-viz: {layer: model_input}}

fits:
  type: graphtext.platform.datasets.RecordDataset
  record: graphtext.models.results.Fits
  filepath: data/06_models/fits
  metadata: {kedro-viz: {layer: models}}

training_summary:
  type: graphtext.platform.datasets.RecordDataset
  record: graphtext.reports.metrics.TrainingSummary
  filepath: data/06_models/training_summary
  metadata: {kedro-viz: {layer: models}}

draft_model:
  type: graphtext.platform.datasets.ModelDataset
  filepath: data/06_models/draft_model
  metadata: {kedro-viz: {layer: models}}

scores:
  type: graphtext.platform.datasets.RecordDataset
  record: graphtext.models.scores.Scores
  filepath: data/06_models/scores
  metadata: {kedro-viz: {layer: models}}

validation:
  type: graphtext.platform.datasets.JsonDataset
  filepath: data/07_model_output/validation
  metadata: {kedro-viz: {layer: model_output}}

test_predictions:
  type: graphtext.platform.datasets.TableDataset
  filepath: data/07_model_output/test_predictions
  metadata: {kedro-viz: {layer: model_output}}

baseline_predictions:
  type: graphtext.platform.datasets.TableDataset
  filepath: data/07_model_output/baseline_predictions
  metadata: {kedro-viz: {layer: model_output}}

metrics:
  type: graphtext.platform.datasets.JsonDataset
  filepath: data/08_reporting/metrics
  metadata: {kedro-viz: {layer: reporting}}

abstention:
  type: graphtext.platform.datasets.RecordDataset
  record: graphtext.models.abstention.Abstention
  filepath: data/07_model_output/abstention
  metadata: {kedro-viz: {layer: model_output}}

model_facts:
  type: graphtext.platform.datasets.RecordDataset
  record: graphtext.classifier.card.ModelFacts
  filepath: data/08_reporting/model_facts
  metadata: {kedro-viz: {layer: reporting}}

model:
  type: graphtext.platform.datasets.ModelDataset
  filepath: data/08_reporting/model
  metadata: {kedro-viz: {layer: reporting}}

predictions:
  type: graphtext.platform.datasets.TableDataset
  filepath: data/08_reporting/predictions
  metadata: {kedro-viz: {layer: reporting}}

label_review:
  type: graphtext.platform.datasets.JsonDataset
  filepath: data/08_reporting/label_review
  metadata: {kedro-viz: {layer: reporting}}

confusion_matrix:
  type: graphtext.platform.datasets.PlotDataset
  filepath: data/08_reporting/confusion_matrix
  metadata: {kedro-viz: {layer: reporting}}

learning_curves:
  type: graphtext.platform.datasets.PlotDataset
  filepath: data/08_reporting/learning_curves
  metadata: {kedro-viz: {layer: reporting}}

calibration:
  type: graphtext.platform.datasets.PlotDataset
  filepath: data/08_reporting/calibration
  metadata: {kedro-viz: {layer: reporting}}

word_neighbours:
  type: graphtext.platform.datasets.DrawingDataset
  filepath: data/08_reporting/word_neighbours
  metadata: {kedro-viz: {layer: reporting}}

report:
  type: graphtext.platform.datasets.PageDataset
  filepath: data/08_reporting/report
  metadata: {kedro-viz: {layer: reporting}}

# Example texts that belong to no class, from the parameter `out_of_scope`.

out_of_scope:
  type: graphtext.platform.prediction_datasets.OutOfScopeDataset

out_of_scope_texts:
  type: graphtext.platform.datasets.TableDataset
  filepath: data/02_intermediate/out_of_scope_texts
  metadata: {kedro-viz: {layer: intermediate}}

out_of_scope_embeddings:
  type: graphtext.platform.datasets.RecordDataset
  record: numpy.ndarray
  filepath: data/04_feature/out_of_scope_embeddings
  metadata: {kedro-viz: {layer: feature}}

out_of_scope_passage_pooling:
  type: graphtext.platform.datasets.RecordDataset
  record: graphtext.blend.passages.PassagePooling
  filepath: data/04_feature/out_of_scope_passage_pooling
  metadata: {kedro-viz: {layer: feature}}

# The `discover` pipeline. It reads `corpus` as `pile`, with no need of labels.

theme_texts:
  type: graphtext.platform.datasets.TableDataset
  filepath: data/02_intermediate/theme_texts
  metadata: {kedro-viz: {layer: intermediate}}

theme_precision:
  type: graphtext.platform.datasets.JsonDataset
  filepath: data/04_feature/theme_precision
  metadata: {kedro-viz: {layer: feature}}

theme_embeddings:
  type: graphtext.platform.datasets.RecordDataset
  record: numpy.ndarray
  filepath: data/04_feature/theme_embeddings
  metadata: {kedro-viz: {layer: feature}}

theme_passage_pooling:
  type: graphtext.platform.datasets.RecordDataset
  record: graphtext.blend.passages.PassagePooling
  filepath: data/04_feature/theme_passage_pooling
  metadata: {kedro-viz: {layer: feature}}

theme_points:
  type: graphtext.platform.datasets.RecordDataset
  record: numpy.ndarray
  filepath: data/05_model_input/theme_points
  metadata: {kedro-viz: {layer: model_input}}

theme_ids:
  type: graphtext.platform.datasets.RecordDataset
  record: graphtext.themes.clusters.Themes
  filepath: data/06_models/theme_ids
  metadata: {kedro-viz: {layer: models}}

themes:
  type: graphtext.platform.datasets.JsonDataset
  filepath: data/07_model_output/themes
  metadata: {kedro-viz: {layer: model_output}}

themed_rows:
  type: graphtext.platform.datasets.TableDataset
  filepath: data/08_reporting/themed_rows
  metadata: {kedro-viz: {layer: reporting}}

# The draft: the same graphs without the validation rows, which it scores as new texts.

draft_tokens:
  type: graphtext.platform.datasets.RecordDataset
  record: graphtext.text.vocabulary.Tokens
  filepath: data/03_primary/draft_tokens
  metadata: {kedro-viz: {layer: primary}}

draft_word_vectors:
  type: graphtext.platform.datasets.RecordDataset
  record: numpy.ndarray
  filepath: data/04_feature/draft_word_vectors
  metadata: {kedro-viz: {layer: feature}}

draft_tensor:
  type: graphtext.platform.datasets.RecordDataset
  record: graphtext.tensorgcn.graphs.tensor.GraphTensor
  filepath: data/05_model_input/draft_tensor
  metadata: {kedro-viz: {layer: model_input}}

draft_graph_summary:
  type: graphtext.platform.datasets.JsonDataset
  filepath: data/05_model_input/draft_graph_summary
  metadata: {kedro-viz: {layer: model_input}}

# The refit on every labelled row, after the score is taken.
# kedro viz draws the refit as one box that reads `fits`, so all of these must be in its layer.

all_rows.training_labels:
  type: graphtext.platform.datasets.TableDataset
  filepath: data/02_intermediate/all_rows.training_labels
  metadata: {kedro-viz: {layer: models}}

all_rows.tokens:
  type: graphtext.platform.datasets.RecordDataset
  record: graphtext.text.vocabulary.Tokens
  filepath: data/03_primary/all_rows.tokens
  metadata: {kedro-viz: {layer: models}}

all_rows.word_vectors:
  type: graphtext.platform.datasets.RecordDataset
  record: numpy.ndarray
  filepath: data/04_feature/all_rows.word_vectors
  metadata: {kedro-viz: {layer: models}}

"all_rows.{name}_graph":
  type: graphtext.platform.datasets.RecordDataset
  record: graphtext.tensorgcn.graphs.word_graph.WordGraph
  filepath: data/04_feature/all_rows.{name}_graph
  metadata: {kedro-viz: {layer: models}}

all_rows.tensor:
  type: graphtext.platform.datasets.RecordDataset
  record: graphtext.tensorgcn.graphs.tensor.GraphTensor
  filepath: data/05_model_input/all_rows.tensor
  metadata: {kedro-viz: {layer: models}}

all_rows.graph_summary:
  type: graphtext.platform.datasets.JsonDataset
  filepath: data/05_model_input/all_rows.graph_summary
  metadata: {kedro-viz: {layer: models}}

all_rows.fits:
  type: graphtext.platform.datasets.RecordDataset
  record: graphtext.models.results.Fits
  filepath: data/06_models/all_rows.fits
  metadata: {kedro-viz: {layer: models}}

# The blend. It also uses the linear model's entries, above.

encoder_precision:
  type: graphtext.platform.datasets.JsonDataset
  filepath: data/04_feature/encoder_precision
  metadata: {kedro-viz: {layer: feature}}

embeddings:
  type: graphtext.platform.datasets.RecordDataset
  record: numpy.ndarray
  filepath: data/04_feature/embeddings
  metadata: {kedro-viz: {layer: feature}}

passage_pooling:
  type: graphtext.platform.datasets.RecordDataset
  record: graphtext.blend.passages.PassagePooling
  filepath: data/04_feature/passage_pooling
  metadata: {kedro-viz: {layer: feature}}

knn_document_graph:
  type: graphtext.platform.datasets.RecordDataset
  record: graphtext.models.neighbours.DocumentGraph
  filepath: data/04_feature/knn_document_graph
  metadata: {kedro-viz: {layer: feature}}

all_rows.knn_document_graph:
  type: graphtext.platform.datasets.RecordDataset
  record: graphtext.models.neighbours.DocumentGraph
  filepath: data/04_feature/all_rows.knn_document_graph
  metadata: {kedro-viz: {layer: models}}

few_label_fit:
  type: graphtext.platform.datasets.RecordDataset
  record: graphtext.blend.few_labels.cross_validation.FewLabelFit
  filepath: data/06_models/few_label_fit
  metadata: {kedro-viz: {layer: models}}

head:
  type: graphtext.platform.datasets.RecordDataset
  record: graphtext.models.kernel_ridge.KernelHead
  filepath: data/06_models/head
  metadata: {kedro-viz: {layer: models}}

all_rows.head:
  type: graphtext.platform.datasets.RecordDataset
  record: graphtext.models.kernel_ridge.KernelHead
  filepath: data/06_models/all_rows.head
  metadata: {kedro-viz: {layer: models}}

head_scores:
  type: graphtext.platform.datasets.RecordDataset
  record: graphtext.models.scores.Scores
  filepath: data/06_models/head_scores
  metadata: {kedro-viz: {layer: models}}

blend_scores:
  type: graphtext.platform.datasets.RecordDataset
  record: graphtext.models.scores.Scores
  filepath: data/06_models/blend_scores
  metadata: {kedro-viz: {layer: models}}

blend_fits:
  type: graphtext.platform.datasets.RecordDataset
  record: graphtext.models.results.Fits
  filepath: data/06_models/blend_fits
  metadata: {kedro-viz: {layer: models}}

# Links and columns, from `read.links` and `read.columns`.

corpus_links:
  type: graphtext.platform.prediction_datasets.LinksDataset
  metadata: {kedro-viz: {layer: raw}}

row_cells:
  type: graphtext.platform.datasets.RecordDataset
  record: graphtext.relations.holdouts.RowCells
  filepath: data/02_intermediate/row_cells
  metadata: {kedro-viz: {layer: intermediate}}

matched_links:
  type: graphtext.platform.datasets.RecordDataset
  record: graphtext.relations.reading.MatchedLinks
  filepath: data/03_primary/matched_links
  metadata: {kedro-viz: {layer: primary}}

link_summary:
  type: graphtext.platform.datasets.JsonDataset
  filepath: data/03_primary/link_summary
  metadata: {kedro-viz: {layer: primary}}

"link_graph_{name}":
  type: graphtext.platform.datasets.RecordDataset
  record: graphtext.relations.links.LinkGraph
  filepath: data/04_feature/link_graph_{name}
  metadata: {kedro-viz: {layer: feature}}

"column_graph_{name}":
  type: graphtext.platform.datasets.RecordDataset
  record: graphtext.relations.columns.ColumnGraph
  filepath: data/04_feature/column_graph_{name}
  metadata: {kedro-viz: {layer: feature}}

word_tensor:
  type: graphtext.platform.datasets.RecordDataset
  record: graphtext.tensorgcn.graphs.tensor.GraphTensor
  filepath: data/05_model_input/word_tensor
  metadata: {kedro-viz: {layer: model_input}}

draft_word_tensor:
  type: graphtext.platform.datasets.RecordDataset
  record: graphtext.tensorgcn.graphs.tensor.GraphTensor
  filepath: data/05_model_input/draft_word_tensor
  metadata: {kedro-viz: {layer: model_input}}

message_inputs:
  type: graphtext.platform.datasets.RecordDataset
  record: scipy.sparse.csr_array
  filepath: data/05_model_input/message_inputs
  metadata: {kedro-viz: {layer: model_input}}

message_tables:
  type: graphtext.platform.datasets.RecordDataset
  record: numpy.ndarray
  filepath: data/06_models/message_tables
  metadata: {kedro-viz: {layer: models}}

all_rows.word_tensor:
  type: graphtext.platform.datasets.RecordDataset
  record: graphtext.tensorgcn.graphs.tensor.GraphTensor
  filepath: data/05_model_input/all_rows.word_tensor
  metadata: {kedro-viz: {layer: models}}

all_rows.message_inputs:
  type: graphtext.platform.datasets.RecordDataset
  record: scipy.sparse.csr_array
  filepath: data/05_model_input/all_rows.message_inputs
  metadata: {kedro-viz: {layer: models}}

all_rows.message_tables:
  type: graphtext.platform.datasets.RecordDataset
  record: numpy.ndarray
  filepath: data/06_models/all_rows.message_tables
  metadata: {kedro-viz: {layer: models}}

relation_views:
  type: graphtext.platform.datasets.RecordDataset
  record: graphtext.relations.viewing.GraphViews
  filepath: data/06_models/relation_views
  metadata: {kedro-viz: {layer: models}}

text_validation:
  type: graphtext.platform.datasets.JsonDataset
  filepath: data/07_model_output/text_validation
  metadata: {kedro-viz: {layer: model_output}}

related_scores:
  type: graphtext.platform.datasets.RecordDataset
  record: graphtext.models.scores.Scores
  filepath: data/07_model_output/related_scores
  metadata: {kedro-viz: {layer: model_output}}

relation_weights:
  type: graphtext.platform.datasets.RecordDataset
  record: graphtext.relations.weights.Weights
  filepath: data/07_model_output/relation_weights
  metadata: {kedro-viz: {layer: model_output}}

model_relations:
  type: graphtext.platform.datasets.RecordDataset
  record: graphtext.relations.model.Relations
  filepath: data/07_model_output/model_relations
  metadata: {kedro-viz: {layer: model_output}}

relation_summary:
  type: graphtext.platform.datasets.JsonDataset
  filepath: data/07_model_output/relation_summary
  metadata: {kedro-viz: {layer: model_output}}

# ConTextING. It also uses the entries above for the split, the scores and the reports.

subword_reader:
  type: graphtext.platform.datasets.RecordDataset
  record: graphtext.text.encoders.subwords.SubwordReader
  filepath: data/03_primary/subword_reader
  metadata: {kedro-viz: {layer: primary}}

subwords:
  type: graphtext.platform.datasets.RecordDataset
  record: graphtext.text.encoders.subwords.Subwords
  filepath: data/03_primary/subwords
  metadata: {kedro-viz: {layer: primary}}

document_graphs:
  type: graphtext.platform.datasets.RecordDataset
  record: graphtext.contexting.graph.DocumentGraphs
  filepath: data/04_feature/document_graphs
  metadata: {kedro-viz: {layer: feature}}

network_weights:
  type: graphtext.platform.datasets.RecordDataset
  record: graphtext.text.encoders.weights.Weights
  filepath: data/06_models/network_weights
  metadata: {kedro-viz: {layer: models}}

document_features:
  type: graphtext.platform.datasets.RecordDataset
  record: graphtext.contexting.features.Features
  filepath: data/07_model_output/document_features
  metadata: {kedro-viz: {layer: model_output}}

feature_map:
  type: graphtext.platform.datasets.DrawingDataset
  filepath: data/08_reporting/feature_map
  metadata: {kedro-viz: {layer: reporting}}

# The predict pipeline. The parameters under `predict` give the paths.

saved_model:
  type: graphtext.platform.prediction_datasets.SavedModelDataset
  path: data

new_texts:
  type: graphtext.platform.prediction_datasets.NewTextsDataset

new_text_links:
  type: graphtext.platform.prediction_datasets.NewLinksDataset

labelled_texts:
  type: graphtext.platform.prediction_datasets.LabelledTextsDataset
  filepath: data/07_model_output/labelled_texts.csv

labelled:
  type: graphtext.platform.datasets.JsonDataset
  filepath: data/07_model_output/labelled

# Objects that each run creates afresh. They are listed so that no catch-all pattern stores them.

parser: &memory {type: MemoryDataset, copy_mode: assign}
vectors: *memory
encoder: *memory
theme_encoder: *memory
layer: *memory
