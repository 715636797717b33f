"""Hand-eye calibration from a printed board."""
