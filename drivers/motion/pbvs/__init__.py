"""Position-based visual servoing of an arm, and of the base that carries it."""
