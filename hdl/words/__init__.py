"""A cache of words. A *word* is the text between two cuts, so its ids depend on nothing else."""
