"""The steady engine: BPE at a symbol a clock, on any text."""
