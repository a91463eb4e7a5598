"""The stages that make one text of a conversation."""
