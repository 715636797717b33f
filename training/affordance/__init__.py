"""Collects interactions, trains the affordance networks on them, and scores the result."""
