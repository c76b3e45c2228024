# The checks of .ci/run, from the project's own .venv. Install with `.venv/bin/pre-commit install`.
default_install_hook_types: [pre-commit, pre-push]
repos:
  - repo: local
    hooks:
      - id: lint
        name: ruff, mypy and the import rules
        entry: make lint
        language: system
        pass_filenames: false
        stages: [pre-commit]
      - id: test
        name: the tests
        entry: make test
        language: system
        pass_filenames: false
        always_run: true
        stages: [pre-push]
