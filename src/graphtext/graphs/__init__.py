"""The document-word block, the word graphs and the tensor that packs them."""
