"""A module for each input format. `base` defines a reader, and `registry` lists the readers."""
