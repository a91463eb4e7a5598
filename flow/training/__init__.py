"""`train`: a vocabulary from a corpus, of a given size or for a part's memory."""
