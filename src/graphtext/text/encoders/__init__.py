"""Pretrained transformer encoders: loading, sub-word tokenisation, and running them in ONNX."""
