"""The saved model: load, predict, explain."""
