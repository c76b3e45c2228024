"""Kedro wiring, a folder per stage."""
