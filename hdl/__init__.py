"""Amaranth components, each beside the builder of its tables."""
