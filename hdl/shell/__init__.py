"""What options put around a core: table loading, in-band framing, tags and registers."""
