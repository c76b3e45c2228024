"""Deploying a saved model: as an HTTP server, or as a wheel that runs without graphtext."""
