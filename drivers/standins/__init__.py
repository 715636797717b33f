"""Stand-ins: programs on loopback that answer the real client libraries as a robot would."""
