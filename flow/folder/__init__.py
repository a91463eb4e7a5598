"""The generated folder: writing one, opening one, and images for it."""
