"""Simulation of generated cores, and comparison with the software."""
