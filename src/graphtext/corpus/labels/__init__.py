"""Reading labels: their spellings, several in one row, and files of labels."""
