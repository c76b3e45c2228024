"""Dataset versions, and the reuse of stages whose inputs have not changed."""
