"""The stages that work on text: from bytes to the pieces that a model takes."""
