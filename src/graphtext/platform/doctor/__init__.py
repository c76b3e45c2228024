"""`graphtext doctor`: a tiny real job for each part that a run depends on."""
