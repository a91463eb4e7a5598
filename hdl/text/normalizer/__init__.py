"""The normalizer: tables from code points, and small stages for what needs context."""
