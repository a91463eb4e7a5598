"""BPE for fragments of any length, from left to right."""
