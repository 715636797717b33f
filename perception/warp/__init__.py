"""Interaction Warping (Biza et al., CoRL 2023): carry one demonstration to new objects."""
