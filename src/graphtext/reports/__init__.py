"""What a run reports: predictions, metrics, charts, the HTML page and the console's summary."""
