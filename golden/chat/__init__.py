"""Chat: from a Jinja template to plain data, and the software model of what follows from that."""
