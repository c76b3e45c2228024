"""The saved model, the plots and the report."""
