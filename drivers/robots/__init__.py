"""Geometry, masses and limits of the shipped arms, grippers, cameras and bases."""
