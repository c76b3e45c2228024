"""Configuration, catalog datasets, reuse of stages, and MLflow."""
