"""The list of predictions, the plots and the report."""
