"""The software model of `--offsets`: which bytes of the original text a token stands for."""
