"""The published figures: their cores, the file that holds them, and the tables that show them."""
