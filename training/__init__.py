"""Generates data for, trains and evaluates each model."""
