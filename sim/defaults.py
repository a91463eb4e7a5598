"""Constants that the command line shows. This imports nothing, so that it can start at once."""

MEMORY_LATENCY, MAX_MEMORY_LATENCY = 40, 1000
"""In clocks, from an address to its data."""

NOT_COVERED = "not_covered"
"""Stands for the stated cases that no option sets, such as roles that a template rejects."""
