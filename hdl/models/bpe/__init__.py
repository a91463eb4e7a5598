"""Byte-pair encoding: from the symbols of pieces to ids."""
