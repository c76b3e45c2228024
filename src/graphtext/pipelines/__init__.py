"""The Kedro stages that every model shares. Your own pipelines go in folders here."""
