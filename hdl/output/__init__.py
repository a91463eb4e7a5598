"""The stages that work on ids: from a model's ids to the packets that leave."""
