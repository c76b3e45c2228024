"""The version of this source. An editable install's metadata may be older."""

__version__ = "0.3.0"
