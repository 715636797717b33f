"""A differential base, through rosbridge."""
