# Docstrings of the running Python's standard library, labelled by package.
source:
  packages: [asyncio, email, importlib, logging, xml, unittest, multiprocessing, http, urllib]
parameters:
  transductive: true
  refit_on_all: false
recipes:
  tuned:
    tuning:
      trials: 3   # so that a first `make run` stays short
