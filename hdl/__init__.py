"""Amaranth components, each beside the builder of its tables."""

import warnings

# Cores are also built only to list their tables, or to export their stages one by one.
warnings.filterwarnings("ignore", message=r"<tokrtl\..* created but never used")
