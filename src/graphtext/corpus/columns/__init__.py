"""Finding the header, the text column and the label column of a table."""
