"""The calls that run a generated core."""
