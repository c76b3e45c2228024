"""The models, the SVM baseline, and their training."""
