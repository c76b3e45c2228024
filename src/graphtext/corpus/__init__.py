"""Users' files and the built-in corpora, read into one validated table and split."""
