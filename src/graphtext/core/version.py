"""The package's version. It is kept here because an editable install's metadata can be stale."""

__version__ = "0.6.0"
