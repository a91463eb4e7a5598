"""Reads the vocabulary in a GGUF file, as llama.cpp understands it."""
