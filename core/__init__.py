"""What every layer shares: units, geometry, YAML with positions, the clock, tasks and records."""
