# Docstrings of the running Python's standard library, labelled by package.
source:
  packages: [asyncio, email, importlib, logging, xml, unittest, multiprocessing, http, urllib]
parameters:
  transductive: true
  refit_on_all: false
