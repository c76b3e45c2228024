"""Training, validation and test rows, and the folds of cross-validation."""
