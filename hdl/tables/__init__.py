"""The logic that reads each kind of table. `packing` says what is in them."""
