"""Runs a tree again from a record, with no simulator and no hardware."""
