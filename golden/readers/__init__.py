"""One reader for each file format. Each gives a spec and its reference."""
