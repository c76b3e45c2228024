PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
DEV := .venv/.dev
INSTALL := $(BIN)/python -m pip install --quiet $(PIP_OPTIONS) --constraint requirements.txt
NOTICE := Installing into .venv. The first time takes minutes and, on Linux, 7 GB of disk, as torch \
	brings its CUDA libraries. docs/install.md says how to get a smaller torch.

.PHONY: run quick test lint docs bench mlflow viz setup dev corenlp

run: $(READY)
	$(BIN)/kedro run --pipelines=tensorgcn $(if $(PARAMS),--params $(PARAMS))

quick: $(DEV)
	$(BIN)/pytest --numprocesses 2 --dist loadgroup -m "not slow"

test: $(DEV)
	$(BIN)/pytest --numprocesses 2 --dist loadgroup

lint: $(DEV)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# The last line fails if a page would load anything from another host.
docs: $(DEV)
	rm -rf build/manual && mkdir -p build/manual/notebooks
	cp -R *.md LICENSE docs build/manual && cp notebooks/*.ipynb build/manual/notebooks
	$(BIN)/zensical build --clean
	! grep -rE --include='*.html' '<(link|script|img) [^>]*(href|src)="(https?:)?//' site

bench: $(READY)
	$(BIN)/python benchmarks/bench.py $(PARTS)

mlflow: $(READY)
	$(BIN)/graphtext mlflow

viz: $(READY)
	$(BIN)/kedro viz run

corenlp:
	mvn --batch-mode --quiet -f src/graphtext/text/parsers/corenlp.xml

setup: $(READY)

dev: $(DEV)

$(READY): requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	@echo $(NOTICE)
	$(INSTALL) --editable .
	touch $@

$(DEV): requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	@echo $(NOTICE)
	$(INSTALL) --editable '.[dev]'
	touch $(READY) $@
