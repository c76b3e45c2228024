"""Where released names have gone. To move or rename one, add a row under its old area.

Paths leave out `graphtext.`. A row takes one of three forms:

    "text.parsing": "text.parsers.base"               the module or package moved whole
    "text.vectors:load width": "text.vectors.files"   these names moved, and kept their spelling
    "text.vectors:spread": "core.pool:Pool.map"       this name was renamed, and perhaps moved

The first form is only for a path that no longer exists. The others hold whether the old module
is still there, has become a package, has moved whole or is gone. A target may have a row itself.
A renamed method keeps its old name in its class, and a function whose arguments changed gets an
adapter in a module of this package. `tests/release/test_names.py` lists whatever is missing.
"""

MOVED: dict[str, str] = {
    # core
    "core.executors:spread": "core.executors:map_shards",

    # corpus
    "corpus.conllu": "corpus.formats.conllu",
    "corpus.decoding": "corpus.formats.decoding",
    "corpus.delimited": "corpus.formats.delimited",
    "corpus.folders": "corpus.formats.folders",
    "corpus.textgcn": "corpus.formats.textgcn",
    "corpus.workbook": "corpus.formats.workbook",
    "corpus.formats:BINARY OTHER_SIGNATURES": "corpus.formats.base",
    "corpus.formats:JSON_ARRAY JSON_OBJECT": "corpus.formats.jsonl",
    "corpus.formats:open_grid open_table": "corpus.formats.registry",
    "corpus.formats:text_grid": "released.corpus",
    "corpus.lines:read_lines": "corpus.formats.lines",
    "corpus.lines:FASTTEXT_LABEL is_fasttext read_fasttext": "corpus.formats.fasttext",
    "corpus.records:array_objects as_object line_objects read_json": "released.records",
    "corpus.records:PARQUET_BATCH_BYTES PARQUET_SIGNATURE": "corpus.formats.parquet",
    "corpus.records:parquet_file read_parquet values_of": "corpus.formats.parquet",
    "corpus.decoding:explained": "corpus.formats.decoding:explain_os_errors",
    "corpus.delimited:DIGITS MOST_VALUES Records SeenValues Trial": "released.delimited",
    "corpus.delimited:best_style checked_rows find_dialect read_delimited": "released.delimited",
    "corpus.delimited:is_terse is_wrapped": "released.delimited",
    "corpus.records:parsed": "corpus.formats.jsonl:parse_json",
    "corpus.workbook:opened": "corpus.formats.workbook:open_workbook",
    "corpus.labels:LIST_SEPARATOR check_single_labels": "released.labels",
    "corpus.reading:columns_like text_and_label": "released.labels",
    "corpus.dates:parsed": "corpus.dates:to_datetimes",
    "corpus.inspection:obstacle": "corpus.inspection:why_untrainable",
    "corpus.layout:lay_out": "corpus.layout:find_table",
    "corpus.layout:fitted": "corpus.layout:pad_rows",
    "corpus.layout:decision is_set_apart shown": "released.delimited",
    "corpus.reading:unasked_split": "corpus.reading:find_split_column",
    "corpus.writing:inert": "corpus.writing:escape_formula",

    # text
    "text.conllu_parser": "text.parsers.conllu_parser",
    "text.corenlp_parser": "text.parsers.corenlp_parser",
    "text.corenlp_server": "text.parsers.corenlp_server",
    "text.parsing": "text.parsers.parsing",
    "text.spacy_parser": "text.parsers.spacy_parser",
    "text.stanza_models": "text.parsers.stanza_models",
    "text.stanza_parser": "text.parsers.stanza_parser",
    "text.parsing:Dependency ParserSettings": "text.parsers.base",
    "text.subwords": "text.encoders.subwords",
    "text.encoders:CODE_KEYS UNSTATED_LENGTH": "text.encoders.pretrained",
    "text.encoders:PretrainedEncoder build_encoder": "text.encoders.pretrained",
    "text.vector_files": "text.vectors.files",
    "text.vectors:FileVectors NoVectors SpacyVectors WordVectors": "text.vectors.sources",
    "text.vectors:PAPER_WIDTH TELLING_WORDS open_vectors": "text.vectors.sources",
    "text.parsing:spellings": "text.parsers.base:spell_words",
    "text.parsing:pieces": "text.parsers.parsing:split_text",

    # models/tensorgcn
    "models.folding:as_array": "models.tensorgcn.inputs",
    "models.folding:fold": "released.tensorgcn",
    "models.footprint": "models.tensorgcn.footprint",
    "models.footprint:contexting_footprint": "models.contexting.footprint",
    "models.lstm": "models.tensorgcn.lstm",
    "models.product": "models.tensorgcn.kernels",
    "models.product:csr_product": "released.tensorgcn",
    "models.scorer": "models.tensorgcn.scorer",
    "models.settings": "models.tensorgcn.settings",
    "models.sparse": "models.tensorgcn.sparse",
    "models.tensorgcn:EdgeAttention Features InterGraph": "models.tensorgcn.layers",
    "models.tensorgcn:IntraGraph TensorGCN": "released.tensorgcn",
    "models.training": "models.tensorgcn.training",
    "models.training:ATTENTION_STEP BIAS_STEP MATRIX_STEP": "models.tensorgcn.optimizers",
    "models.training:MOMENTUM PAIR_GAIN": "models.tensorgcn.optimizers",
    "models.training:document_losses": "released.tensorgcn",
    "models.tuning": "models.tensorgcn.tuning",
    "models.wiring:POWER_ITERATIONS": "models.tensorgcn.optimizers",
    "models.wiring:Wiring": "released.tensorgcn",
    "pipelines.semantic.nodes:POOR_COVERAGE summarise_vectors": "text.vectors.sources",
    "pipelines.tuning.nodes": "models.tensorgcn.trials",
    "pipelines.tuning.nodes:Materials": "models.tensorgcn.trials:TensorBuilder",

    # other models
    "models.calibration:prediction_lines": "released.nodes",
    "models.blending:BLOCK JITTER SHARPNESS BlendSettings KernelHead": "models.blend.head",
    "models.blending:fit_head kernel": "models.blend.head",
    "models.blending:EVEN SPREAD WEIGHTS choose_mix mix": "models.blend.mixing",
    "models.sentences": "models.blend.sentences",
    "models.contexting.descent": "models.contexting.loop",
    "models.contexting.descent:Descent": "released.contexting",
    "models.contexting.training:ETAS": "models.contexting.eta",
    "models.contexting.training:ETA_WHILE_CHOOSING": "models.contexting.eta:EVEN",
    "models.contexting.descent:Record": "models.contexting.loop:TrainingState",

    # classifier and reports
    "classifier.folder:kind_in": "released.classifier",
    "classifier.model:NAMES": "released.classifier",
    "reports.evaluation:unseen_labels": "reports.metrics",
    "reports.metrics:BINS RESAMPLES Z95": "models.tasks.single_label",
    "reports.metrics:calibration mcnemar score wilson_interval": "models.tasks.single_label",
    "reports.metrics:score_predictions": "models.tasks:SINGLE_LABEL.metrics",
    "reports.plots": "released.plots",

    # pipelines
    "pipelines.embedding.nodes": "models.blend.embedding",
    "pipelines.splitting.nodes": "corpus.holdout",
    "pipelines.preprocessing.nodes:targets_of": "models.targets",
    "pipelines.blending.nodes:train_head": "models.blend.head",
    "pipelines.blending.nodes:predict_with_blend weigh_blend": "released.nodes",
    "pipelines.evaluation.nodes:SCORES WITH_INTERVALS": "models.tasks.single_label",
    "pipelines.evaluation.nodes:with_answers": "reports.metrics",
    "pipelines.evaluation.nodes:evaluate predict_test_rows score_test_rows": "released.nodes",
    "pipelines.evaluation.nodes:run_baseline": "reports.predictions",
    "pipelines.finetuning.nodes:Layer choose_layer": "pipelines.contexting",
    "pipelines.finetuning.nodes:PICTURED_DOCUMENTS": "models.contexting.training",
    "pipelines.finetuning.nodes:fine_tune": "released.nodes",
    "pipelines.packaging.nodes": "released.nodes",
    "pipelines.reporting.nodes:PICTURED_NEIGHBOURS PICTURED_WORDS": "reports.drawing",
    "pipelines.reporting.nodes:draw_feature_map draw_neighbours": "reports.drawing",
    "pipelines.reporting.nodes:draw_plots write_report": "released.nodes",
    "pipelines.reporting.nodes:list_predictions": "reports.predictions",
    "pipelines.subwords.nodes:build_document_graphs choose_encoder": "pipelines.contexting",
    "pipelines.subwords.nodes:summarise_graphs tokenize_subwords": "models.contexting.inputs",
    "pipelines.parameters:OWN": "released.wiring",
    "pipelines.registry:MODELS": "released.wiring",
    "pipelines.blending.pipeline:SETTINGS": "pipelines.blend",
    **{
        f"pipelines.{model}:{name}": f"pipelines.{model}:KIND.{name}"
        for model in ("tensorgcn", "contexting", "blend")
        for name in ("create_pipeline", "create_fit_pipeline")
    },
    **{
        f"pipelines.{stage}.pipeline:create{part}_pipeline": f"released.wiring:{stage}{part}"
        for stage, parts in {
            "blending": ("", "_refit", "_prediction"),
            "embedding": ("",),
            "evaluation": ("", "_prediction"),
            "finetuning": ("",),
            "packaging": ("_tensorgcn", "_blend", "_contexting"),
            "reporting": ("_tensorgcn", "_contexting"),
            "subwords": ("",),
        }.items()
        for part in parts
    },

    # platform

    # cli
    "cli:PATH Decorator READ_OPTIONS TEST TRUST LANGUAGE JSON reads": "cli.options",
}  # fmt: skip
