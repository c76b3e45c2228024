"""Utilities that the other packages share: errors, progress, devices, files and parallel work."""
