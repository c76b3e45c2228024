"""The corpus, checked and split. Test labels part from everything else here."""
