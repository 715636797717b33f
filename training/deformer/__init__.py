"""Data, training and evaluation for DeformerNet."""
