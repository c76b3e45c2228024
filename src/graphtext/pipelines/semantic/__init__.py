"""The LSTM, and the semantic graph that is mined from it."""
