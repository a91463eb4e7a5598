"""The splitter: a pattern, compiled to a machine that reads each character once."""
