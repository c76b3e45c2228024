"""Predictions for the test rows, the baseline, and the scores of both."""
