"""ConTextING's joint training."""
