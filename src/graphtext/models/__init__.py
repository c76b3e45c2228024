"""The LSTM, TensorGCN, the linear baseline, and their training."""
