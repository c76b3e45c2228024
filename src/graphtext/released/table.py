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
    "corpus.records:array_objects as_object line_objects read_json": "corpus.formats.jsonl",
    "corpus.records:PARQUET_BATCH_BYTES PARQUET_SIGNATURE": "corpus.formats.parquet",
    "corpus.records:parquet_file read_parquet values_of": "corpus.formats.parquet",
    "corpus.decoding:explained": "corpus.formats.decoding:explain_os_errors",
    "corpus.delimited:Trial": "corpus.formats.delimited:DialectTrial",
    "corpus.records:parsed": "corpus.formats.jsonl:parse_json",
    "corpus.workbook:opened": "corpus.formats.workbook:open_workbook",
    "corpus.dates:parsed": "corpus.dates:to_datetimes",
    "corpus.inspection:obstacle": "corpus.inspection:why_untrainable",
    "corpus.layout:lay_out": "corpus.layout:find_table",
    "corpus.layout:fitted": "corpus.layout:pad_rows",
    "corpus.layout:shown": "corpus.layout:describe_row",
    "corpus.layout:decision": "corpus.layout:header_note",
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
    "pipelines.semantic.nodes:POOR_COVERAGE summarise_vectors": "text.vectors.coverage",
    "pipelines.tuning.nodes:Materials": "models.tensorgcn.trials:TensorBuilder",

    # other models

    # classifier and reports

    # pipelines

    # platform

    # cli
    "cli:PATH Decorator READ_OPTIONS TEST TRUST LANGUAGE JSON reads": "cli.options",
}  # fmt: skip
