"""Trains and evaluates pose models."""
