"""Wires a mission to a cell and runs it."""
