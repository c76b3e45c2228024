"""What `kedro viz` shows: one finished run, whole."""
