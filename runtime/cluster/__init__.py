"""Runs batches on a Ray cluster whose machines do not have the user's files."""
