"""A file for each format. `base` has the readers' contract, and `registry` lists them."""
