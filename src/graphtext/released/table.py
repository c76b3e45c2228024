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

    # text

    # models/tensorgcn

    # other models

    # classifier and reports

    # pipelines

    # platform

    # cli
    "cli:PATH Decorator READ_OPTIONS TEST TRUST LANGUAGE JSON reads": "cli.options",
}  # fmt: skip
