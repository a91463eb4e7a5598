"""The decoder: ids back to text."""
