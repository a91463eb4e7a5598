"""The Unigram scorer."""
