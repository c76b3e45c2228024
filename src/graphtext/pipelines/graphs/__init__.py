"""The word graphs and their tensor."""
