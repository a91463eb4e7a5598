"""The tokenizer as plain data, its readers, its software model and its reference."""
