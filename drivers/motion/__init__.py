"""Kinematics, collisions, planning, trajectories and the guard."""
