"""A core's speed beside that of the software tokenizers."""
