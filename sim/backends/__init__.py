"""What can run a core: Verilator, Icarus, Amaranth's simulator, or a board."""
