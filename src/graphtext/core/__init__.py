"""Errors, progress, devices and storage that every other package uses."""
