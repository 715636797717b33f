"""The running form of each node and modifier."""
