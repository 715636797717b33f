"""The passes that turn a mission file into a plan, or into a list of its problems."""
