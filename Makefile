PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: run test lint bench mlflow viz setup

run: $(READY)
	$(BIN)/kedro run --pipelines=tensorgcn $(if $(PARAMS),--params $(PARAMS))

test: $(READY)
	$(BIN)/pytest --numprocesses 2 --dist loadgroup

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: $(READY)
	$(BIN)/python benchmarks/bench.py $(PARTS)

mlflow: $(READY)
	$(BIN)/graphtext mlflow

viz: $(READY)
	$(BIN)/kedro viz run

setup: $(READY)

$(READY): requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-deps $(PIP_OPTIONS) --requirement requirements.txt
	$(BIN)/pip install --quiet --no-deps --no-build-isolation --editable .
	touch $@
