"""A run's configuration: its parameters, its catalog and its registered models."""
