"""Cells, device interfaces, motion, and the drivers beneath them."""
