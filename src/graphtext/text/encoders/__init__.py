"""Pretrained encoders, and texts as their sub-words."""
