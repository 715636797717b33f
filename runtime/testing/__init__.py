"""Mission tests: YAML files that stub skills, inject events, and say what must happen."""
