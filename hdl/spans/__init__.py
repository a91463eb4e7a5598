"""The stages that only a core with `--offsets` has."""
